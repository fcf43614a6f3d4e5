// Package request checks the API's messages and turns them into the providers' types.
//
// Its errors name a field as the API's JSON spells it, with the bad value and the fix.
package request

import (
	"fmt"
	"strings"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

// maxFaults is the most faults that one error describes.
const maxFaults = 5

// faults gathers what is wrong with one request.
type faults struct {
	firstField string
	texts      []string
	count      int
}

func (f *faults) addf(field, format string, args ...any) {
	f.count++
	switch {
	case f.count == 1:
		f.firstField = field
		f.texts = append(f.texts, fmt.Sprintf(format, args...))
	case f.count <= maxFaults:
		f.texts = append(f.texts, field+": "+fmt.Sprintf(format, args...))
	}
}

func (f *faults) err() error {
	if f.count == 0 {
		return nil
	}
	text := strings.Join(f.texts, "\n")
	if f.count > maxFaults {
		text += fmt.Sprintf("\nand %d more", f.count-maxFaults)
	}
	return providers.FieldErrorf(providers.InvalidRequest, f.firstField, "%s", text)
}

// reader converts the parts of one request to one provider.
type reader struct {
	faults
	info providers.Info
}

// LaunchMessage is a request to launch, or for a launch's templates.
type LaunchMessage interface {
	ClassMessage
	GetNodeClaim() *pb.NodeClaim
	GetOverlays() []*pb.Overlay
}

// Launch converts a request to launch.
func Launch(info providers.Info, req LaunchMessage) (providers.Launch, error) {
	r := reader{info: info}
	launch := providers.Launch{
		Claim:    r.claim(req.GetNodeClaim()),
		Class:    r.class("nodeClass", req.GetNodeClass()),
		Cluster:  r.clusterInfo(req.GetClusterInfo()),
		Overlays: r.overlays(req.GetOverlays()),
	}
	if !launch.Claim.Managed {
		launch.Claim.Requirements = append(launch.Claim.Requirements, r.impliedBy(launch.Claim.Labels)...)
	}
	return launch, r.err()
}

// LaunchedMessage is a request about a claim that has its machine.
type LaunchedMessage interface {
	GetNodeClaim() *pb.NodeClaim
	GetNodeClass() *pb.NodeClass
	GetNode() *pb.Node
}

// Launched converts a request about a launched claim. The cluster's info may be nil.
func Launched(info providers.Info, req LaunchedMessage, cluster *pb.ClusterInfo) (providers.Launched, error) {
	r := reader{info: info}
	launched := r.machine(req)
	launched.Cluster = r.clusterInfo(cluster)
	if req.GetNodeClass() != nil {
		launched.Class = r.class("nodeClass", req.GetNodeClass())
	}
	return launched, r.err()
}

// machine converts a launched claim and its node.
func (r *reader) machine(req LaunchedMessage) providers.Launched {
	if req.GetNodeClaim().GetProviderId() == "" {
		r.addf("nodeClaim.providerId", "it is missing; set it to the providerId that Create returned")
	}
	node := req.GetNode()
	return providers.Launched{
		Claim: r.claim(req.GetNodeClaim()),
		Node:  providers.Node{Name: node.GetName(), Labels: node.GetLabels(), KubeletVersion: node.GetKubeletVersion()},
	}
}

// ClassMessage is a request about a NodeClass in its cluster.
type ClassMessage interface {
	GetNodeClass() *pb.NodeClass
	GetClusterInfo() *pb.ClusterInfo
}

// ClassInCluster converts a request about a NodeClass.
func ClassInCluster(info providers.Info, req ClassMessage) (providers.NodeClass, providers.ClusterInfo, error) {
	r := reader{info: info}
	class, cluster := r.class("nodeClass", req.GetNodeClass()), r.clusterInfo(req.GetClusterInfo())
	return class, cluster, r.err()
}

// Class converts the NodeClass in a request's field.
func Class(info providers.Info, field string, message *pb.NodeClass) (providers.NodeClass, error) {
	r := reader{info: info}
	class := r.class(field, message)
	return class, r.err()
}

// ClusterInfo converts a request's clusterInfo.
func ClusterInfo(message *pb.ClusterInfo) (providers.ClusterInfo, error) {
	var r reader
	cluster := r.clusterInfo(message)
	return cluster, r.err()
}

// RefMessage is a request that names a machine.
type RefMessage interface {
	GetProviderId() string
	GetClaimUid() string
}

// Ref converts a request that names a machine. Only its provider can check the ID.
func Ref(req RefMessage) providers.InstanceRef {
	return providers.InstanceRef{ProviderID: req.GetProviderId(), ClaimUID: req.GetClaimUid()}
}

func indexed(field string, index int) string { return fmt.Sprintf("%s[%d]", field, index) }

func keyed(field, key string) string { return fmt.Sprintf("%s[%s]", field, quote(key)) }

// quote shortens a value that would swamp its message.
func quote(value string) string {
	const most = 100
	if len(value) > most {
		return fmt.Sprintf("%.*q…", most, value)
	}
	return fmt.Sprintf("%q", value)
}
