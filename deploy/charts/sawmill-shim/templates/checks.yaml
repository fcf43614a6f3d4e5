{{- /* What the schema cannot check, or cannot explain. All faults are reported together. */ -}}
{{- $faults := list -}}
{{- $v := .Values -}}

{{- if not (and $v.image.repository (or $v.image.tag $v.image.digest .Chart.AppVersion)) -}}
  {{- $faults = append $faults "image: give image.repository, and image.tag or image.digest, of an image that holds /sawmill-shim" -}}
{{- end -}}
{{- range $key, $what := dict "server" "the server's address as host:port" "cluster" "this cluster's name in the server's config" "cloud" "aws or azure" -}}
  {{- if not (get $v.sawmill $key) }}{{ $faults = append $faults (printf "sawmill.%s: give %s" $key $what) }}{{ end -}}
{{- end -}}
{{- if and $v.sawmill.caBundle (or (not (contains "-----BEGIN CERTIFICATE-----" $v.sawmill.caBundle)) (contains "PRIVATE KEY" $v.sawmill.caBundle)) -}}
  {{- $faults = append $faults "sawmill.caBundle: give PEM certificates and no key, as with --set-file sawmill.caBundle=ca.crt" -}}
{{- end -}}
{{- $nodeResolver := or (eq $v.dnsPolicy "Default") (and $v.hostNetwork (eq $v.dnsPolicy "ClusterFirst")) -}}
{{- if and $nodeResolver (not $v.dnsConfig.nameservers) (regexMatch `\.svc:[0-9]+$` $v.sawmill.server) -}}
  {{- $faults = append $faults "sawmill.server: with this dnsPolicy and hostNetwork the pod uses its node's resolver, which knows no .svc name; give the Service's IP, and the name as sawmill.serverName" -}}
{{- end -}}
{{- if and $v.settings.enableDRA $v.settings.ignoreDRARequests -}}
  {{- $faults = append $faults "settings.ignoreDRARequests: it contradicts settings.enableDRA; remove one" -}}
{{- end -}}
{{- if eq (int $v.controller.metrics.port) (int $v.controller.healthProbe.port) -}}
  {{- $faults = append $faults "controller.metrics.port: it must differ from controller.healthProbe.port" -}}
{{- end -}}

{{- $moved := .Files.Get "files/moved.yaml" | fromYaml -}}
{{- range $path, $entry := $moved.values -}}
  {{- $found := $v -}}
  {{- range splitList "." $path }}{{ $found = get ($found | default dict) . }}{{ end -}}
  {{- $asked := hasKey $entry "same" | ternary (has (toString $found) (list "" "<nil>" $entry.same) | not) (empty $found | not) -}}
  {{- if $asked -}}
    {{- $faults = append $faults (print $path ": " $entry.to) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $to := $moved.serviceAccountAnnotations -}}
  {{- if hasKey $v.serviceAccount.annotations $name -}}
    {{- $faults = append $faults (printf "serviceAccount.annotations: %s: the shim needs no cloud credentials; it is %s in the server's chart" $name $to) -}}
  {{- end -}}
{{- end -}}
{{- $own := include "shim.environment" . | fromYaml -}}
{{- range $v.controller.env -}}
  {{- if hasKey $moved.env .name -}}
    {{- $faults = append $faults (printf "controller.env: %s: it is %s in the server's config" .name (get $moved.env .name)) -}}
  {{- else if or (hasKey $own .name) (has .name (list "MEMORY_LIMIT" "CPU_REQUESTS" "SCHEDULER_CONFIG" "LEADER_ELECTION_NAME")) -}}
    {{- $faults = append $faults (printf "controller.env: %s: the chart sets it, and fits the RBAC to it; use its value in values.yaml" .name) -}}
  {{- end -}}
{{- end -}}

{{- with $faults }}{{ fail (print "\n" (join "\n" .)) }}{{ end -}}
