{{- define "shim.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "shim.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "shim.name" .) -}}
{{- end -}}

{{- define "shim.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "shim.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ with .tag | default (empty .digest | ternary $.Chart.AppVersion "") }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* A list of constraints or affinity terms, in which those without a labelSelector select this chart's pods. */}}
{{- define "shim.selectingOwnPods" -}}
{{- $own := dict "matchLabels" (include "shim.selector" .root | fromYaml) -}}
{{- $terms := deepCopy .terms -}}
{{- range $terms -}}
{{- $term := .podAffinityTerm | default . -}}
{{- $_ := set $term "labelSelector" ($term.labelSelector | default $own) -}}
{{- end -}}
{{- toYaml $terms -}}
{{- end -}}

{{- define "shim.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) -}}
{{- range $rules := omit $affinity "nodeAffinity" -}}
{{- range $when, $terms := $rules -}}
{{- $_ := set $rules $when (include "shim.selectingOwnPods" (dict "root" $ "terms" $terms) | fromYamlArray) -}}
{{- end -}}
{{- end -}}
{{- toYaml $affinity -}}
{{- end -}}

{{/* Takes the root, and optionally a name or a suffix for it, a namespace or clusterWide, labels and annotations. */}}
{{- define "shim.metadata" -}}
{{- $root := .root -}}
name: {{ .name | default (print (include "shim.name" $root) (.suffix | default "")) | quote }}
{{- if not .clusterWide }}
namespace: {{ .namespace | default $root.Release.Namespace | quote }}
{{- end }}
labels:
  {{- $standard := dict "app.kubernetes.io/managed-by" $root.Release.Service "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") }}
  {{- merge (include "shim.selector" $root | fromYaml) $standard (.labels | default dict) $root.Values.additionalLabels | toYaml | nindent 2 }}
{{- with merge dict (.annotations | default dict) $root.Values.additionalAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}
