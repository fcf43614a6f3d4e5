{{- define "sawmill.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "sawmill.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "sawmill.name" .) -}}
{{- end -}}

{{- define "sawmill.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "sawmill.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ with .tag | default (empty .digest | ternary $.Chart.AppVersion "") }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* A list of constraints or affinity terms, in which those without a labelSelector select this chart's pods. */}}
{{- define "sawmill.selectingOwnPods" -}}
{{- $own := dict "matchLabels" (include "sawmill.selector" .root | fromYaml) -}}
{{- $terms := deepCopy .terms -}}
{{- range $terms -}}
{{- $term := .podAffinityTerm | default . -}}
{{- $_ := set $term "labelSelector" ($term.labelSelector | default $own) -}}
{{- end -}}
{{- toYaml $terms -}}
{{- end -}}

{{- define "sawmill.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) -}}
{{- range $rules := omit $affinity "nodeAffinity" -}}
{{- range $when, $terms := $rules -}}
{{- $_ := set $rules $when (include "sawmill.selectingOwnPods" (dict "root" $ "terms" $terms) | fromYamlArray) -}}
{{- end -}}
{{- end -}}
{{- toYaml $affinity -}}
{{- end -}}

{{/* Takes the root, and optionally a name or a suffix for it, labels and annotations. */}}
{{- define "sawmill.metadata" -}}
{{- $root := .root -}}
name: {{ .name | default (print (include "sawmill.name" $root) (.suffix | default "")) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- $standard := dict "app.kubernetes.io/managed-by" $root.Release.Service "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") }}
  {{- merge (include "sawmill.selector" $root | fromYaml) $standard (.labels | default dict) $root.Values.additionalLabels | toYaml | nindent 2 }}
{{- with .annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "sawmill.tlsSecret" -}}
{{- .Values.tls.secretName | default (print (include "sawmill.name" .) "-tls") -}}
{{- end -}}

{{- define "sawmill.replicaSecret" -}}
{{- .Values.tls.replicaSecretName | default (print (include "sawmill.name" .) "-replica") -}}
{{- end -}}

{{- define "sawmill.replicaName" -}}replica.sawmill.internal{{- end -}}
