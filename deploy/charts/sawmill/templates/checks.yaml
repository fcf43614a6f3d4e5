{{- /* What the schema cannot check, or cannot explain. All faults are reported together. */ -}}
{{- $faults := list -}}
{{- $v := .Values -}}

{{- if not (and $v.image.repository (or $v.image.tag $v.image.digest .Chart.AppVersion)) -}}
  {{- $faults = append $faults "image: give image.repository, and image.tag or image.digest, of an image that holds /sawmill" -}}
{{- end -}}
{{- if not (or $v.certManager.enabled (and $v.tls.secretName $v.tls.replicaSecretName)) -}}
  {{- $faults = append $faults "tls: give tls.secretName and tls.replicaSecretName, or set certManager.enabled" -}}
{{- end -}}
{{- if and (not $v.certManager.enabled) (or $v.certManager.issuerRef $v.certManager.dnsNames $v.certManager.ipAddresses) -}}
  {{- $faults = append $faults "certManager: its settings need certManager.enabled" -}}
{{- end -}}
{{- if eq (include "sawmill.tlsSecret" .) (include "sawmill.replicaSecret" .) -}}
  {{- $faults = append $faults "tls.replicaSecretName: the replicas need a Secret and a CA of their own, since their certificate can act as any caller" -}}
{{- end -}}
{{- if and $v.serviceMonitor.enabled (not $v.serviceMonitor.tokenSecretName) -}}
  {{- $faults = append $faults "serviceMonitor.tokenSecretName: metrics need a viewer's token; name a Secret with the key \"token\"" -}}
{{- end -}}
{{- if and (not $v.serviceAccount.create) (or $v.serviceAccount.annotations $v.cloudIdentity.aws.roleARN $v.cloudIdentity.azure.clientID) -}}
  {{- $faults = append $faults "serviceAccount.create: cloudIdentity and serviceAccount.annotations go on a ServiceAccount that the chart creates; annotate yours instead" -}}
{{- end -}}
{{- if and $v.cloudIdentity.azure.tenantID (not $v.cloudIdentity.azure.clientID) -}}
  {{- $faults = append $faults "cloudIdentity.azure.tenantID: it needs cloudIdentity.azure.clientID" -}}
{{- end -}}
{{- if and (ne $v.service.type "LoadBalancer") (or $v.service.loadBalancerClass $v.service.loadBalancerSourceRanges) -}}
  {{- $faults = append $faults "service.type: loadBalancerClass and loadBalancerSourceRanges need the type LoadBalancer" -}}
{{- end -}}
{{- if ne (values $v.ports | toStrings | uniq | len) (len $v.ports) -}}
  {{- $faults = append $faults "ports: each needs a number of its own" -}}
{{- end -}}
{{- if hasKey $v.configFiles "sawmill.yaml" -}}
  {{- $faults = append $faults "configFiles: sawmill.yaml is the config itself; put that under config" -}}
{{- end -}}

{{- $security := $v.config.security | default dict -}}
{{- if or $security.replicas (omit ($security.tls | default dict) "clientCAFile") -}}
  {{- $faults = append $faults "config.security: the chart sets tls.certFile, tls.keyFile and replicas; name their Secrets under tls" -}}
{{- end -}}
{{- if not $v.config.clusters -}}
  {{- $faults = append $faults "config.clusters: list at least one cluster, and its account under config.accounts" -}}
{{- end -}}
{{- $accounts := list -}}
{{- $secrets := list -}}
{{- range $i, $account := $v.config.accounts -}}
  {{- $accounts = append $accounts .name -}}
  {{- if and .aws (not (or .aws.accountID .aws.assumeRole)) -}}
    {{- $faults = append $faults (printf "config.accounts[%d].aws.accountID: replicas need it to elect the account's owner" $i) -}}
  {{- end -}}
  {{- range $path := list "aws.credentials.secretAccessKey" "aws.credentials.sessionToken" "aws.assumeRole.externalID" "azure.credentials.clientSecret" -}}
    {{- $found := $account -}}
    {{- range splitList "." $path }}{{ $found = get ($found | default dict) . }}{{ end -}}
    {{- if $found }}{{ $secrets = append $secrets (printf "config.accounts[%d].%s" $i $path) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $i, $cluster := $v.config.clusters -}}
  {{- if not (has .account $accounts) -}}
    {{- $faults = append $faults (printf "config.clusters[%d].account: there is no account %q in config.accounts" $i .account) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $text := $v.configFiles -}}
  {{- if contains "PRIVATE KEY-----" $text }}{{ $secrets = append $secrets (print "configFiles." $name) }}{{ end -}}
{{- end -}}
{{- if eq $v.configKind "ConfigMap" -}}
  {{- range $secrets -}}
    {{- $faults = append $faults (print . ": a secret must not go in a ConfigMap; use cloudIdentity or secretMounts, or set configKind to Secret") -}}
  {{- end -}}
{{- end -}}

{{- with $faults }}{{ fail (print "\n" (join "\n" .)) }}{{ end -}}
