# An upstream controller with a setting of each kind. Every secret has "hunter2" in it.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: karpenter, name: karpenter}
spec:
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec:
      serviceAccountName: karpenter
      dnsPolicy: Default
      tolerations: [{key: system, operator: Exists}]
      containers:
        - name: controller
          image: registry.example.com:5000/karpenter/controller:1.15.3@sha256:0000000000000000000000000000000000000000000000000000000000000000
          args: [--reserved-enis, "2", -disable-dry-run, "--cluster-endpoint=https://$(CLUSTER_NAME).example.com"]
          resources: {limits: {memory: 1Gi}}
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: CLUSTER_NAME, value: blue}
            - {name: AWS_REGION, value: us-west-2}
            - {name: RESERVED_ENIS, value: "1"}
            - {name: INTERRUPTION_QUEUE, value: upstreams-queue}
            - {name: FEATURE_GATES, value: "SpotToSpotConsolidation=true, ReservedCapacity=false"}
            - {name: AWS_FEATURE_GATES, value: "DRAEFA=false,RebootForRepair=true"}
            - {name: KUBE_CLIENT_QPS, value: "400"}
            - {name: IGNORE_DRA_REQUESTS, value: "false"}
            - {name: LOG_OUTPUT_PATHS, value: "stdout,/dev/null"}
            - {name: SCHEDULER_CONFIG, value: "podTopologySpread: {defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}"}
            - {name: AWS_SECRET_ACCESS_KEY, value: hunter2}
            - {name: HTTPS_PROXY, value: "http://me:hunter2@proxy.example.com"}
            - {name: TEAM_TOKEN, value: hunter2}
            - {name: LOG_LEVEL, valueFrom: {secretKeyRef: {name: odd, key: level}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: karpenter, name: settings}
data: {BATCH_MAX_DURATION: 30s, VM_MEMORY_OVERHEAD_PERCENT: "0.05", AWS_REGION: overridden}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: karpenter
  name: karpenter
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::012345678901:role/karpenter"}
