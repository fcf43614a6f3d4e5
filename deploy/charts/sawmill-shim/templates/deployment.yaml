{{- $v := .Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "shim.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- pick $v "replicas" "revisionHistoryLimit" | toYaml | nindent 2 }}
  strategy: {{ $v.strategy | default (dict "rollingUpdate" (dict "maxUnavailable" 1)) | toJson }}
  selector:
    matchLabels:
      {{- include "shim.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "shim.selector" . | fromYaml) $v.podLabels $v.additionalLabels | toYaml | nindent 8 }}
      {{- with $v.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "shim.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- range $key, $value := pick $v "imagePullSecrets" "priorityClassName" "schedulerName" "nodeSelector" "tolerations" "hostNetwork" "dnsPolicy" "dnsConfig" "terminationGracePeriodSeconds" }}
      {{- if $value }}{{ dict $key $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      securityContext:
        {{- toYaml $v.podSecurityContext | nindent 8 }}
      affinity:
        {{- include "shim.affinity" . | nindent 8 }}
      {{- with $v.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- include "shim.selectingOwnPods" (dict "root" $ "terms" .) | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ quote $v.controller.containerName }}
          image: {{ include "shim.image" . | quote }}
          imagePullPolicy: {{ $v.imagePullPolicy }}
          command: [/sawmill-shim]
          {{- with $v.controller.extraArgs }}
          args: {{ toJson . }}
          {{- end }}
          env:
            {{- range $name, $value := include "shim.environment" . | fromYaml }}
            - {name: {{ $name }}, value: {{ toJson $value }}}
            {{- end }}
            - name: CPU_REQUESTS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu, divisor: 1m}
            {{- if dig "limits" "memory" "" ($v.controller.resources | default dict) }}
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            {{- end }}
            {{- with $v.controller.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with $v.controller.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: http-metrics, containerPort: {{ $v.controller.metrics.port }}}
            - {name: probes, containerPort: {{ $v.controller.healthProbe.port }}}
          livenessProbe:
            httpGet: {port: probes, path: /healthz}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {port: probes, path: /readyz}
            timeoutSeconds: 10
          resources:
            {{- toYaml $v.controller.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- range $key, $value := $v.controller.securityContext }}
            {{- if $value }}{{ dict $key $value | toYaml | nindent 12 }}{{ end }}
            {{- end }}
          volumeMounts:
            - {name: identity, mountPath: /etc/sawmill/identity, readOnly: true}
            {{- if $v.sawmill.caBundle }}
            - {name: ca, mountPath: /etc/sawmill/ca, readOnly: true}
            {{- end }}
            {{- with $v.controller.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: identity
          {{- with $v.sawmill.clientSecretName }}
          secret: {secretName: {{ quote . }}}
          {{- else }}
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: {{ quote $v.sawmill.tokenAudience }}, expirationSeconds: 3600}
          {{- end }}
        {{- if $v.sawmill.caBundle }}
        - name: ca
          configMap: {name: {{ include "shim.name" . }}-ca}
        {{- end }}
        {{- with $v.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
