# Running clusters hold these values. Before you change or remove one, read docs/releases.md.
NodePool: web
kubernetes.io/cluster/blue: owned
sawmill.dev/lock-decommissioned: absent
sawmill.dev/lock-holder: rollout-1
sawmill.dev/lock-sizes: min=2 desired=2 max=2
sawmill.dev/lock-suspended: AZRebalance AlarmNotification
