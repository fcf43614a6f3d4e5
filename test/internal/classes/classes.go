// Package classes holds NodeClasses that resolve on the simulated clouds.
package classes

import (
	"google.golang.org/protobuf/types/known/structpb"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
)

// EC2Spec selects what the simulator makes for each cluster. The caller may edit it.
func EC2Spec(cluster string) map[string]any {
	discovered := []any{map[string]any{"tags": map[string]any{awssim.DiscoveryTag: cluster}}}
	return map[string]any{
		"role": "KarpenterNodeRole-" + cluster, "amiSelectorTerms": []any{map[string]any{"alias": "al2023@latest"}},
		"subnetSelectorTerms": discovered, "securityGroupSelectorTerms": discovered,
	}
}

// EC2 is a cluster's EC2NodeClass "default", as the API takes it.
func EC2(cluster string) *sawmillv1.NodeClass {
	return message("EC2NodeClass", cluster, EC2Spec(cluster))
}

// AKS is a cluster's AKSNodeClass "default", as the API takes it.
func AKS(cluster string) *sawmillv1.NodeClass {
	return message("AKSNodeClass", cluster, map[string]any{"imageFamily": "Ubuntu", "osDiskSizeGB": 64})
}

func message(kind, cluster string, spec map[string]any) *sawmillv1.NodeClass {
	converted, err := structpb.NewStruct(spec)
	if err != nil {
		panic(err) // The specs are this file's own.
	}
	return &sawmillv1.NodeClass{Kind: kind, Name: "default", Uid: cluster + "-default", Spec: converted}
}
