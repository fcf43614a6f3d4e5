# What kwok does in place of the kubelets.

# A new Node becomes Ready, as does one whose lease had lapsed.
# Any other Ready condition stands, so a test or a halting machine can set its own.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - key: '.status.conditions[]? | select(.type == "Ready" and .reason != "NodeStatusUnknown" and .reason != "NodeStatusNeverUpdated") | .type'
        operator: DoesNotExist
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      conditions:
      {{ range NodeConditions }}
        - {type: {{ .type }}, status: {{ .status | Quote }}, reason: {{ .reason }}, message: {{ .message | Quote }},
           lastHeartbeatTime: {{ $now }}, lastTransitionTime: {{ $now }}}
      {{ end }}
---
# A bound pod runs. One that was marked not ready with its node is ready again.
# One with the label kwok.x-k8s.io/stage=unhealthy fails its readiness probe for good.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-run}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
      - key: '.status.conditions[]? | select(.type == "Ready" and (.status == "True" or .reason == "ProbeFailed")) | .type'
        operator: DoesNotExist
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $ready := ne (dig "metadata" "labels" "kwok.x-k8s.io/stage" "" .) "unhealthy" }}
      phase: Running
      {{ if not .status.podIP }}
      startTime: {{ $now }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      podIP: {{ PodIPWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace | Quote }}
      {{ end }}
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
      {{ range list "ContainersReady" "Ready" }}
        - {type: {{ . }}, {{ if $ready }}status: "True"{{ else }}status: "False", reason: ProbeFailed{{ end }}, lastTransitionTime: {{ $now }}}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: {{ $ready }}, restartCount: 0, state: {running: {startedAt: {{ $now }}}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-succeed}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.metadata.ownerReferences[]?.kind', operator: In, values: [Job]}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Succeeded
      conditions:
      {{ range list "ContainersReady" "Ready" }}
        - {type: {{ . }}, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }}}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: false, restartCount: 0,
           state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ $now }}}}}
      {{ end }}
---
# A deleted pod goes at once, unless it has a preStop hook, which is taken to use the whole grace period.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  delay:
    durationFrom:
      jq: {expression: 'if any(.spec.containers[]; .lifecycle.preStop) then .metadata.deletionTimestamp else "0s" end'}
  next: {delete: true}
