# An image that holds the server at /sawmill. Give the repository, and a tag or a digest.
# In a chart from "make dist", the default tag is the chart's version.
image:
  repository: ""
  tag: ""
  digest: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The server's config file, as in docs/configuration.md. Running pods reload it.
# The chart adds security.tls.certFile, security.tls.keyFile and security.replicas.
# Quote text that looks like a number, such as accountID: Helm would change it.
config:
  accounts: []
  clusters: []
  security:
    operators: []
# What holds the config. One with a secret in it, such as secretAccessKey, needs Secret.
configKind: ConfigMap
# Public files to put beside the config, by name: issuers' keys, CAs, prices. The config names them by a relative path.
configFiles: {}
# Secrets of the namespace to mount at /etc/sawmill/secrets/NAME: tokens and keys that the config names.
secretMounts: []

# Without cert-manager, name two Secrets with tls.crt and tls.key. Renewals need no restart.
tls:
  # The certificate that clients see.
  secretName: ""
  # The replicas' certificate, for the name replica.sawmill.internal and both server and client use.
  # Its Secret also has ca.crt, a CA that signs nothing else.
  replicaSecretName: ""
certManager:
  # Have cert-manager issue both certificates.
  enabled: false
  # Who signs the one that clients see. Without it the chart makes a CA, which is ca.crt in the Secret NAME-tls.
  issuerRef: {}
  # The names by which other clusters reach the server. The Service's own are added.
  dnsNames: []
  ipAddresses: []

# How the pods sign in to the clouds. EKS Pod Identity needs nothing here: associate the role with the ServiceAccount.
cloudIdentity:
  aws:
    # The role, for IRSA.
    roleARN: ""
  azure:
    # The managed identity, for workload identity. The tenant defaults to the cluster's.
    clientID: ""
    tenantID: ""

replicas: 2
# How long a dead replica keeps its accounts.
leaseDurationSeconds: 15
# How long a stopping replica waits for open calls. The pod gets 10 seconds more.
shutdownTimeoutSeconds: 25
# debug, info, warn or error.
logLevel: info
tracing:
  # An OTLP/gRPC collector, such as http://collector:4317. Other OTEL_ variables go in env.
  endpoint: ""
dashboard:
  # Serve the read-only web dashboard, on the Service NAME-internal.
  enabled: false

# The IP address to listen on. The default is all of the pod's. No kubelet or client can reach 127.0.0.1, which tests use.
bindAddress: ""
# The container's ports.
ports:
  api: 7443
  metrics: 9090
  dashboard: 8443
# The API's Service. Other clusters need a private load balancer that passes TCP through.
service:
  type: ClusterIP
  port: 7443
  annotations: {}
  loadBalancerClass: ""
  loadBalancerSourceRanges: []

networkPolicy:
  enabled: true
  # Who may reach each port, as NetworkPolicy peers. An empty list admits all. Every port demands a credential.
  apiFrom: []
  metricsFrom: []
  dashboardFrom: []
  # Egress rules. With none, egress is open. With any, the chart adds DNS and the other replicas; you add the
  # Kubernetes API, the clouds, token issuers, the trace collector and the Pod Identity agent.
  egress: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  # A Secret whose key "token" has at least 32 random characters. The chart makes it the viewer "prometheus".
  tokenSecretName: ""
  interval: 30s
  additionalLabels: {}
  # Replaces the default, which trusts ca.crt of the server's Secret and expects the name NAME.NAMESPACE.svc.
  tlsConfig: {}
prometheusRule:
  enabled: false
  additionalLabels: {}
  # Where your copy of docs/ is served, for the alerts' links.
  docsURL: ""
grafanaDashboard:
  # Put the dashboard in a ConfigMap with these labels, for Grafana's sidecar.
  enabled: false
  labels:
    grafana_dashboard: "1"

# The default is the release's name, with the chart's added unless it is already there.
fullnameOverride: ""
serviceAccount:
  create: true
  # The default is the full name.
  name: ""
  annotations: {}
# For every object.
additionalLabels: {}
podLabels: {}
podAnnotations: {}
podDisruptionBudget:
  maxUnavailable: 1
resources:
  requests:
    cpu: 250m
    memory: 512Mi
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
# The server must not depend on nodes that it provisions.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: karpenter.sh/nodepool, operator: DoesNotExist}
# One without a labelSelector selects these pods.
topologySpreadConstraints:
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
# Use Default if the cluster's DNS runs on nodes that Sawmill provisions.
dnsPolicy: ClusterFirst
env: []
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
