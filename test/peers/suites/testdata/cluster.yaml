# What the suites expect to find in a cluster.

apiVersion: v1
kind: Node
metadata:
  name: system
  labels: {kubernetes.io/hostname: system, topology.kubernetes.io/zone: us-west-2a}
spec:
  taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]
---
# Some specs run only if this pod names their scheduler config. The real scheduler does run with it.
apiVersion: v1
kind: Pod
metadata: {namespace: kube-system, name: kube-scheduler, labels: {component: kube-scheduler}}
spec:
  nodeName: system
  containers:
    - {name: scheduler, image: none, args: [--config=/etc/kubernetes/karpenter-scheduler-config/kube-scheduler-config.yaml]}
---
# Specs change Karpenter's settings here. It is paused, since the harness rolls it out.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: kube-system, name: karpenter}
spec:
  paused: true
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/instance: karpenter}}
  template:
    metadata: {labels: {app.kubernetes.io/instance: karpenter}}
    spec:
      nodeName: system
      containers:
        - name: controller
          image: none
          # The gates with which Karpenter runs these suites itself.
          env: [{name: FEATURE_GATES, value: "NodeRepair=true,CapacityBuffer=true,StaticCapacity=true"}]
