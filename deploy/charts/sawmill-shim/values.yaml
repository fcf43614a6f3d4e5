# An image that holds the shim at /sawmill-shim. Give the repository, and a tag or a digest.
# In a chart from "make dist", the default tag is the chart's version.
image:
  repository: ""
  tag: ""
  digest: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

sawmill:
  # Required: the server as host:port, this cluster's name in its config, and the cloud: aws or azure.
  server: ""
  cluster: ""
  cloud: ""
  # The CAs of the server's certificate, as PEM. The default is the image's.
  caBundle: ""
  # The name in that certificate, if it is not the host above.
  serverName: ""
  # The audience of the ServiceAccount token that proves the cluster.
  tokenAudience: sawmill
  # A Secret with tls.crt and tls.key, to prove the cluster by a certificate instead.
  clientSecretName: ""
  # How often to look for orphaned machines, and to report the cluster's state.
  orphanInterval: 1m
  reportInterval: 10s

# Karpenter core's settings, under the names that the upstream charts give them.
# A cloud's settings belong to the server: the chart refuses each by name, and says where it went.
settings:
  # A batch of pending pods closes after this much quiet, or at this age.
  batchIdleDuration: 1s
  batchMaxDuration: 10s
  # Respect or Ignore.
  preferencePolicy: Respect
  # Strict or BestEffort.
  minValuesPolicy: Strict
  # Schedule pods that have resource claims. Sawmill's instance types carry no devices, so none is launched for one.
  enableDRA: false
  legacyNodeRepair: false
  disableClusterStateObservability: false
  # The scheduler's defaults that Karpenter must mirror: podTopologySpread.defaultConstraints.
  schedulerConfig: {}
  # The shim's RBAC grows with the gates that need more.
  featureGates:
    capacityBuffer: false
    nodeOverlay: false
    nodeRepair: false
    podDeletionCostManagement: false
    reservedCapacity: true
    spotToSpotConsolidation: false
    staticCapacity: false
    terminateFirstDrift: false
    terminateFirstRepair: false
# debug, info or error.
logLevel: info
logOutputPaths: [stdout]
logErrorOutputPaths: [stderr]
tracing:
  # An OTLP/gRPC collector, such as http://collector:4317. Other OTEL_ variables go in controller.env.
  endpoint: ""
# Where the leader's Lease is. The default is the release's namespace.
# With an upstream controller's namespace here, the two share one Lease and never act at once.
leaderElectionNamespace: ""

controller:
  containerName: controller
  metrics:
    port: 8080
  healthProbe:
    port: 8081
  resources:
    requests:
      cpu: 500m
      memory: 512Mi
  # Added to a read-only root, no privilege escalation and no capabilities.
  securityContext: {}
  env: []
  envFrom: []
  extraArgs: []
  extraVolumeMounts: []
extraVolumes: []

networkPolicy:
  enabled: true
  # Who may read metrics, as NetworkPolicy peers. An empty list admits all.
  metricsFrom: []
  # Egress rules. With none, egress is open. With any, the chart adds DNS; you add the Kubernetes API,
  # the server and the trace collector.
  egress: []
# The Service of Karpenter's metrics.
service:
  annotations: {}
# This needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  additionalLabels: {}
  relabelings: []
  metricRelabelings: []
  # More keys for the endpoint, such as interval.
  endpointConfig: {}

# The default is the release's name, with the chart's added unless it is already there.
fullnameOverride: ""
serviceAccount:
  create: true
  # The default is the full name. The server's config names it in the cluster's identity.
  name: ""
  annotations: {}
additionalClusterRoleRules: []
# For every object.
additionalLabels: {}
additionalAnnotations: {}
podLabels: {}
podAnnotations: {}
# One leads, and the rest stand by.
replicas: 2
revisionHistoryLimit: 10
# The default stops one pod first, so an upgrade needs no spare node.
strategy: {}
podDisruptionBudget:
  # The default is the full name.
  name: ""
  maxUnavailable: 1
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: system-cluster-critical
schedulerName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
# The shim must not depend on nodes that it provisions. A pod term without a labelSelector selects these pods.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: karpenter.sh/nodepool, operator: DoesNotExist}
topologySpreadConstraints:
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
hostNetwork: false
# Use Default if the cluster's DNS runs on nodes that Sawmill provisions. The pod then uses its node's resolver,
# as it does with hostNetwork, so give sawmill.server as an IP or a load balancer's name, and set sawmill.serverName.
dnsPolicy: ClusterFirst
dnsConfig: {}
