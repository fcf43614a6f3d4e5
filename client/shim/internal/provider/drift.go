package provider

import (
	"context"
	"fmt"
	"hash/maphash"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/client/shim/internal/convert"
	"sawmill.dev/sawmill/client/shim/internal/lookup"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/internal/driftrequest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	// verdictLife is under Karpenter's five minutes, so that each of its periodic checks asks anew.
	verdictLife = 4 * time.Minute
	// failureLife only keeps a burst of pod events from repeating a failed call.
	failureLife = 5 * time.Second
)

// driftInputs is all that a verdict depends on in the cluster. Maps and long texts are hashes.
type driftInputs struct {
	classInputs
	providerID, imageID      string
	labels, annotations      uint64
	nodeName, kubeletVersion string
	nodeLabels               uint64
}

// classInputs is the part that a class's claims have in common.
type classInputs struct {
	classKey                      nodeclass.Key
	classUID                      types.UID
	classGeneration               int64
	classStatus, classAnnotations uint64
	cluster                       *sawmillv1.ClusterInfo
}

type verdict struct {
	inputs driftInputs
	reason cloudprovider.DriftReason
	err    error
}

// IsDrifted remembers its answers, because Karpenter asks on every event of a node's pods.
func (p *Provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	class, err := p.config.Classes.Get(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		// Without its class a claim has nothing to differ from.
		return "", client.IgnoreNotFound(err)
	}
	node, err := lookup.Node(ctx, p.config.Cache, claim.Status.ProviderID)
	if err != nil {
		return "", err
	}
	inputs := p.driftInputs(claim, class, node)
	if remembered, ok := p.verdicts.Get(claim.UID); ok {
		if last := remembered.(verdict); last.inputs == inputs {
			return last.reason, last.err
		}
	}

	builder, err := p.driftBuilder(class, inputs.classInputs)
	if err != nil {
		return "", err
	}
	response, err := p.config.Server.Provisioning().IsDrifted(ctx, builder.Request(convert.Claim(claim), convert.Node(node)))
	answer := verdict{inputs: inputs, reason: cloudprovider.DriftReason(response.GetReason()), err: translate(callOnMachine, err)}
	life := verdictLife
	if err != nil {
		life = failureLife
	}
	p.verdicts.Set(claim.UID, answer, life)
	return answer.reason, answer.err
}

func (p *Provider) driftBuilder(class nodeclass.Class, inputs classInputs) (*driftrequest.Builder, error) {
	if remembered, ok := p.driftBuilders.Get(inputs); ok {
		return remembered.(*driftrequest.Builder), nil
	}
	message, err := p.config.Classes.Message(class)
	if err != nil {
		return nil, err
	}
	builder, err := driftrequest.New(p.config.Server.Cluster(), p.config.Info.GetDriftInputs(), message, inputs.cluster)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", class.Key(), err)
	}
	p.driftBuilders.Set(inputs, builder, verdictLife)
	return builder, nil
}

func (p *Provider) driftInputs(claim *karpv1.NodeClaim, class nodeclass.Class, node *corev1.Node) driftInputs {
	inputs := driftInputs{
		providerID:  claim.Status.ProviderID,
		imageID:     claim.Status.ImageID,
		labels:      p.hash(claim.Labels),
		annotations: p.hash(claim.Annotations),
		classInputs: classInputs{
			classKey:         class.Key(),
			classUID:         class.UID,
			classGeneration:  class.Generation,
			classStatus:      maphash.String(p.seed, class.Status.Fields.JSON),
			classAnnotations: p.hash(class.Annotations),
			cluster:          p.config.ClusterInfo(),
		},
	}
	if node != nil {
		inputs.nodeName, inputs.kubeletVersion = node.Name, node.Status.NodeInfo.KubeletVersion
		inputs.nodeLabels = p.hash(node.Labels)
	}
	return inputs
}

// hash adds up its pairs' hashes, so their order does not matter.
func (p *Provider) hash(pairs map[string]string) uint64 {
	var sum uint64
	for key, value := range pairs {
		sum += maphash.Comparable(p.seed, [2]string{key, value})
	}
	return sum
}
