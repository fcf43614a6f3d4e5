package migrate

import (
	"strings"

	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// shimEnvironment is the chart's value for the variables that have none of their own.
const shimEnvironment = "controller.env"

// coreRules covers the settings of Karpenter core, and those that both upstream charts add.
func coreRules() rules {
	known := rules{
		"BATCH_IDLE_DURATION":                 toShim("settings.batchIdleDuration", asDuration),
		"BATCH_MAX_DURATION":                  toShim("settings.batchMaxDuration", asDuration),
		"PREFERENCE_POLICY":                   toShim("settings.preferencePolicy", asText),
		"MIN_VALUES_POLICY":                   toShim("settings.minValuesPolicy", asText),
		"IGNORE_DRA_REQUESTS":                 toShim("settings.ignoreDRARequests", asBool),
		"LEGACY_NODE_REPAIR":                  toShim("settings.legacyNodeRepair", asBool),
		"DISABLE_CLUSTER_STATE_OBSERVABILITY": toShim("settings.disableClusterStateObservability", asBool),
		"SCHEDULER_CONFIG":                    toShim("settings.schedulerConfig", asYAML),
		"LOG_LEVEL":                           toShim("logLevel", asText),
		"LOG_OUTPUT_PATHS":                    toShim("logOutputPaths", asList),
		"LOG_ERROR_OUTPUT_PATHS":              toShim("logErrorOutputPaths", asList),
		"METRICS_PORT":                        toShim("controller.metrics.port", asInt),
		"HEALTH_PROBE_PORT":                   toShim("controller.healthProbe.port", asInt),
		"LEADER_ELECTION_NAMESPACE":           toShim("leaderElectionNamespace", asText),
		// It is whole only if its value could not be read.
		"FEATURE_GATES": toShim("settings.featureGates", asPairs),

		clusterNameVariable:          toCluster("clusterName", asText),
		"VM_MEMORY_OVERHEAD_PERCENT": toCluster("vmMemoryOverheadPercent", asFloat),
	}
	for _, gate := range options.KarpenterFeatureGates {
		known["FEATURE_GATES."+gate.Name] = toShim("settings.featureGates."+strings.ToLower(gate.Name[:1])+gate.Name[1:], asBool)
	}
	known.addAll(toShim(shimEnvironment, asText),
		"KUBE_CLIENT_QPS", "KUBE_CLIENT_BURST", "ENABLE_PROFILING", "DISABLE_CONTROLLER_WARMUP", "GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT")
	known.addAll(notNeeded("the shim always holds the Lease "+sharedLease), "DISABLE_LEADER_ELECTION", "LEADER_ELECTION_NAME")
	known.addAll(notNeeded("the chart sets it from controller.resources"), "CPU_REQUESTS", "MEMORY_LIMIT")
	known.addAll(notNeeded("the shim does not use it"),
		"KARPENTER_SERVICE", "KUBERNETES_MIN_VERSION", "SYSTEM_NAMESPACE", "DISABLE_WEBHOOK", "WEBHOOK_PORT", "WEBHOOK_METRICS_PORT")
	// A proxy's URL may hold a password.
	known.addAll(rule{to: ToServer, key: "env"}.hidden().manually("if the server reaches the cloud through a proxy, add it to its chart's env"),
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
	return known
}
