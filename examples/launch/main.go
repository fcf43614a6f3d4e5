// Command launch asks a Sawmill server for one machine, and prints its provider ID.
// It suits the simulated cloud as it stands. Nothing collects the machine: on a real cloud, delete it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"sawmill.dev/sawmill/client"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// classSpec is an EC2NodeClass's spec, for the cluster that fills it in.
const classSpec = `{
	"role": "node",
	"amiSelectorTerms": [{"alias": "al2023@latest"}],
	"subnetSelectorTerms": [{"tags": {"karpenter.sh/discovery": %[1]q}}],
	"securityGroupSelectorTerms": [{"tags": {"karpenter.sh/discovery": %[1]q}}]
}`

func main() {
	var config client.Config
	flag.StringVar(&config.Address, "server", "127.0.0.1:7443", "the server's HOST:PORT")
	flag.StringVar(&config.Cluster, "cluster", "blue", "the cluster's name in the server's config")
	name := flag.String("name", "example", "the claim's name; a repeat gives the same machine")
	flag.Parse()

	instance, err := launch(context.Background(), config, *name)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(instance.GetProviderId(), instance.GetLabels()["node.kubernetes.io/instance-type"])
}

func launch(ctx context.Context, config client.Config, name string) (*sawmillv1.Instance, error) {
	spec := &structpb.Struct{}
	if err := protojson.Unmarshal(fmt.Appendf(nil, classSpec, config.Cluster), spec); err != nil {
		return nil, err
	}
	// A server beyond loopback also needs config.Credentials.
	sawmill, err := client.Dial(config)
	if err != nil {
		return nil, err
	}
	defer sawmill.Close()

	created, err := sawmill.Provisioning().Create(ctx, &sawmillv1.CreateRequest{
		Cluster:   sawmill.Cluster(),
		NodeClass: &sawmillv1.NodeClass{Kind: "EC2NodeClass", Name: "default", Spec: spec},
		NodeClaim: &sawmillv1.NodeClaim{
			Name: name,
			// Calls with one UID share one machine, so a failed call is safe to repeat.
			Uid:          name,
			Requests:     map[string]string{"cpu": "2", "memory": "4Gi"},
			Requirements: []*sawmillv1.Requirement{{Key: "kubernetes.io/arch", Operator: "In", Values: []string{"arm64"}}},
		},
	})
	if client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_INSUFFICIENT_CAPACITY {
		return nil, fmt.Errorf("the cloud has no such machine just now: %w", err)
	}
	return created.GetInstance(), err
}
