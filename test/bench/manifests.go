package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"sawmill.dev/sawmill/sim/clouds"
)

// The manifests spell out the CRDs' defaults, which a stub of the API would not set.

// ec2Spec is an EC2NodeClass's spec. No two numbers give the same instance types.
func ec2Spec(cluster string, number int) string {
	return fmt.Sprintf(`{
  "role": "KarpenterNodeRole-%[1]s",
  "amiSelectorTerms": [{"alias": "al2023@latest"}],
  "subnetSelectorTerms": [{"tags": {"karpenter.sh/discovery": %[1]q}}],
  "securityGroupSelectorTerms": [{"tags": {"karpenter.sh/discovery": %[1]q}}],
  "kubelet": {"maxPods": %d},
  "metadataOptions": {"httpEndpoint": "enabled", "httpProtocolIPv6": "disabled", "httpPutResponseHopLimit": 1, "httpTokens": "required"}
}`, cluster, 110-number)
}

func className(number int) string { return fmt.Sprint("class-", number) }

func poolName(number int) string { return fmt.Sprint("pool-", number) }

func classKind(cluster string) (group, version, kind string) {
	if cluster == clouds.AzureCluster {
		return "karpenter.azure.com", "v1beta1", "AKSNodeClass"
	}
	return "karpenter.k8s.aws", "v1", "EC2NodeClass"
}

func nodeClass(cluster string, number int) []byte {
	group, version, kind := classKind(cluster)
	spec := ec2Spec(cluster, number)
	if cluster == clouds.AzureCluster {
		spec = `{"imageFamily": "Ubuntu", "osDiskSizeGB": 64}`
	}
	return fmt.Appendf(nil, `{"apiVersion": "%s/%s", "kind": %q, "metadata": {"name": %q}, "spec": %s}`, group, version, kind, className(number), spec)
}

// claimSpec is what a NodePool's template shares with its claims. More is further requirements.
func claimSpec(cluster string, class int, more ...string) string {
	group, _, kind := classKind(cluster)
	requirements := append([]string{
		requirement("kubernetes.io/os", "linux"), requirement("kubernetes.io/arch", "amd64"), requirement("karpenter.sh/capacity-type", "on-demand"),
	}, more...)
	return fmt.Sprintf(`"expireAfter": "720h", "nodeClassRef": {"group": %q, "kind": %q, "name": %q}, "requirements": [%s]`,
		group, kind, className(class), strings.Join(requirements, ", "))
}

func requirement(key string, values ...string) string {
	list, _ := json.Marshal(values) // They are strings.
	return fmt.Sprintf(`{"key": %q, "operator": "In", "values": %s}`, key, list)
}

// nodePool never consolidates, since most rows' nodes have no pods.
func nodePool(cluster string, number, class int, requirements ...string) []byte {
	return fmt.Appendf(nil, `{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": %q}, "spec": {
  "template": {"spec": {%s}},
  "disruption": {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "Never", "budgets": [{"nodes": "10%%"}]}
}}`, poolName(number), claimSpec(cluster, class, requirements...))
}

// nodeClaim is a claim of the first NodePool. It has the NodeClass's label, as the provisioner's claims do.
func nodeClaim(cluster, name string) []byte {
	group, _, kind := classKind(cluster)
	return fmt.Appendf(nil, `{"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim",
  "metadata": {"name": %q, "labels": {"karpenter.sh/nodepool": %q, "%s/%s": %q}},
  "spec": {%s, "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}
}`, name, poolName(0), group, strings.ToLower(kind), className(0), claimSpec(cluster, 0))
}

// pendingPod is a pod that the scheduler has found no place for.
func pendingPod(name, cpu string, nodeSelector map[string]string) []byte {
	selector, _ := json.Marshal(nodeSelector) // They are strings.
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": %q},
  "spec": {"nodeSelector": %s, "containers": [{"name": "pause", "image": "pause", "resources": {"requests": {"cpu": %q}}}]},
  "status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
}`, name, selector, cpu)
}

// hugePod fits no machine, so it keeps Karpenter scheduling against every NodePool.
func hugePod(name string) []byte { return pendingPod(name, "10000", map[string]string{}) }

// classesAndPools spreads NodePools over NodeClasses.
func classesAndPools(cluster string, classes, pools int) (manifests [][]byte) {
	for i := range classes {
		manifests = append(manifests, nodeClass(cluster, i))
	}
	for i := range pools {
		manifests = append(manifests, nodePool(cluster, i, i%classes))
	}
	return manifests
}
