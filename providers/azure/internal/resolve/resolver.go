package resolve

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/image"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/classspec"
	"sawmill.dev/sawmill/providers/internal/memo"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// Resolver resolves one cluster's NodeClasses. It is safe for concurrent use.
//
// A class's status is the record of the versions in use. Only State moves them. Selected and Ready
// follow the status that they are sent, and take the newest versions where it has none.
type Resolver struct {
	account *Account
	config  ClusterConfig
	managed *cache.Cache[struct{}, managedCluster]
	classes *memo.Memo[[sha256.Size]byte, parsed]
}

type parsed struct {
	class   *nodeclass.Class
	hash    string
	invalid error
}

// request is one call's input.
type request struct {
	source providers.NodeClass
	status nodeclass.Status
	info   providers.ClusterInfo
	// renew lets versions move, and waits for refreshes that are due.
	renew bool
}

func newRequest(source providers.NodeClass, info providers.ClusterInfo) request {
	return request{source: source, status: classspec.ReadStatus[nodeclass.Status](source.Status), info: info}
}

// outcome is how far resolving a class got.
type outcome struct {
	// resolved lacks the parts whose conditions do not hold.
	resolved *nodeclass.Resolved
	// faults may hold nil entries.
	faults readiness.Faults
	// imagesNote says why images that are ready could not be renewed.
	imagesNote error
	// listedGUID is that of the virtual network, if the listing that found it showed the subnet too.
	listedGUID string
}

// Selected returns what a class selects, for catalogs and drift. It is Ready without the checks that
// only a launch needs, and may lack Cluster.VNetGUID.
//
// It fails with InvalidNodeClass, NodeClassNotReady or NodeClassReadinessUnknown, or with
// InvalidRequest for a malformed ClusterInfo.
func (r *Resolver) Selected(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (*nodeclass.Resolved, error) {
	return r.selection(ctx, newRequest(source, info)).result()
}

// Ready returns all that a launch needs, if every condition holds. It fails as Selected does.
func (r *Resolver) Ready(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (*nodeclass.Resolved, error) {
	return r.checked(ctx, newRequest(source, info)).result()
}

// State returns a class's next status and its conditions. It fails only if ctx ends or ClusterInfo is malformed.
func (r *Resolver) State(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	request := newRequest(source, info)
	request.renew = true
	found := r.checked(ctx, request)
	if err := found.faults[nodeclass.KubernetesVersionReady]; providers.ReasonOf(err) == providers.InvalidRequest {
		return providers.NodeClassState{}, err
	}
	if _, err := found.result(); err != nil && ctx.Err() != nil {
		return providers.NodeClassState{}, ctx.Err()
	}
	// A fault, even a slip in the spec, must not lose the versions in use: new ones would replace every node.
	next := request.status
	if found.faults[nodeclass.ImagesReady] == nil {
		next = found.resolved.Status()
	}
	status, err := json.Marshal(next)
	if err != nil {
		return providers.NodeClassState{}, fmt.Errorf("encoding the status: %w", err)
	}
	state := providers.NodeClassState{Status: status, Hash: found.resolved.Hash, HashVersion: nodeclass.HashVersion}
	for _, name := range nodeclass.Kind().ReadinessConditions {
		condition := readiness.Condition(name, found.faults[name])
		if name == nodeclass.ImagesReady && found.imagesNote != nil {
			condition.Message = cmp.Or(condition.Message, found.imagesNote.Error())
		}
		state.Conditions = append(state.Conditions, condition)
	}
	return state, nil
}

func (o *outcome) result() (*nodeclass.Resolved, error) {
	if maps.DeleteFunc(o.faults, func(_ string, fault error) bool { return fault == nil }); len(o.faults) > 0 {
		return nil, o.faults.Err(nodeclass.Kind())
	}
	return o.resolved, nil
}

func (r *Resolver) parse(source providers.NodeClass) parsed {
	key := sha256.Sum256(append(fmt.Appendf(nil, "%q%q%q", source.Kind, source.Name, source.UID), source.Spec...))
	return r.classes.Get(key, func() parsed {
		class, err := nodeclass.Parse(source)
		if err != nil {
			return parsed{invalid: err}
		}
		return parsed{class: class, hash: class.DriftHash()}
	})
}

func (r *Resolver) selection(ctx context.Context, request request) *outcome {
	known := r.parse(request.source)
	resolved := &nodeclass.Resolved{Class: known.class, Hash: known.hash}
	if known.invalid != nil {
		return &outcome{resolved: resolved, faults: readiness.InvalidSpec(nodeclass.Kind(), nodeclass.ValidationSucceeded, known.invalid)}
	}
	var err error
	if resolved.Cluster, err = r.facts(ctx, request.mode(), request.info); err != nil {
		waiting := readiness.Awaiting("the cluster's settings")
		return &outcome{resolved: resolved, faults: readiness.Faults{
			nodeclass.ValidationSucceeded: err, nodeclass.ImagesReady: waiting, nodeclass.KubernetesVersionReady: waiting, nodeclass.SubnetsReady: waiting,
		}}
	}
	resolved.MaxPods = cmp.Or(resolved.Spec.MaxPods, resolved.Cluster.DefaultMaxPods())
	if dns := resolved.Spec.LocalDNS; dns != nil {
		resolved.LocalDNS = dns.Mode == "Required" || (dns.Mode == "Preferred" && request.status.LocalDNSState == nodeclass.LocalDNSEnabled)
	}
	found := &outcome{resolved: resolved, faults: readiness.Faults{}}
	found.faults[nodeclass.SubnetsReady] = r.account.findSubnet(ctx, request.mode(), found)
	kubernetes, upgraded, err := r.chooseVersion(ctx, request)
	if err != nil {
		found.faults[nodeclass.KubernetesVersionReady] = err
		found.faults[nodeclass.ImagesReady] = readiness.Awaiting("the cluster's Kubernetes version")
		return found
	}
	resolved.KubernetesVersion, resolved.OS = kubernetes.String(), image.OSFor(resolved.Class, kubernetes)
	found.faults[nodeclass.ImagesReady] = r.chooseImages(ctx, request, found, upgraded)
	return found
}

// checked is selection with the checks that a launch needs.
func (r *Resolver) checked(ctx context.Context, request request) *outcome {
	found := r.selection(ctx, request)
	if found.faults[nodeclass.SubnetsReady] == nil {
		found.faults[nodeclass.SubnetsReady] = r.account.checkSubnet(ctx, request.mode(), found.resolved, found.listedGUID)
	}
	if found.faults[nodeclass.ValidationSucceeded] == nil {
		found.faults[nodeclass.ValidationSucceeded] = r.checkCluster(ctx, request.mode(), found.resolved)
	}
	if _, err := found.result(); err == nil && r.config.Validate != nil {
		found.faults[nodeclass.ValidationSucceeded] = r.config.Validate(found.resolved)
	}
	return found
}

func (r *Resolver) checkCluster(ctx context.Context, mode cache.Mode, resolved *nodeclass.Resolved) error {
	cluster := resolved.Cluster
	vm, missing := cluster.Mode == nodeclass.ModeVM, missingFacts(cluster)
	if vm && cluster.CABundle == "" {
		missing = append(missing, "CA bundle")
	}
	switch userTags := countUserTags(resolved); {
	case len(missing) > 0:
		return readiness.NotReady(reasonCluster, "", "the cluster %q has no %s that the server knows of; add what is missing, or state it in the server's config",
			cluster.Name, strings.Join(missing, " and no "))
	case cluster.NetworkPlugin != nodeclass.PluginAzure && cluster.NetworkPlugin != nodeclass.PluginNone:
		return readiness.NotReady(reasonCluster, "", "the network plugin %q is not supported; move the cluster to Azure CNI", cluster.NetworkPlugin)
	case userTags > keys.MaxUserTags:
		return readiness.NotReady("TagValidationFailed", "spec.tags",
			"with those of the server's config there are %d tags; keep to %d in all", userTags, keys.MaxUserTags)
	case cluster.DiskEncryptionSetID != "" && (vm || r.config.DiskEncryptionSetID != ""):
		// AKS applies a cluster's own set to its Machines, with its own identity.
		return r.account.checkEncryptionSet(ctx, mode, cluster.DiskEncryptionSetID)
	default:
		return nil
	}
}

func countUserTags(resolved *nodeclass.Resolved) int {
	tags := resolved.Tags("")
	maps.DeleteFunc(tags, func(key, _ string) bool { return keys.ReservedTag(key) })
	return len(tags)
}
