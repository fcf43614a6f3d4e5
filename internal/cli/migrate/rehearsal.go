package migrate

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/storedclaim"
	"sawmill.dev/sawmill/internal/storedclass"
	"sawmill.dev/sawmill/internal/suggest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

const (
	serverSubject = "server"
	tryAgain      = "check again, with a longer --timeout if that passed"
)

// rehearsal asks a server what a shim would ask it, through calls that change nothing.
type rehearsal struct {
	*check
	server   *client.Client
	provider *sawmillv1.ProviderInfo
	info     *sawmillv1.ClusterInfo
}

func (c *check) rehearse(ctx context.Context, server *client.Client) {
	const left = "what the NodeClasses select, NodePools' requirements, machines, drift, orphans and the server's permissions"
	described, err := server.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: c.Cluster})
	if err != nil {
		c.addf(Unchecked, serverSubject, "give a server the proposed config, and check again with --server", "%v; so these are not checked: %s", err, left)
		return
	}
	r := rehearsal{check: c, server: server, provider: described.GetProvider()}
	if r.provider.GetName() != c.cloud.name {
		c.addf(Blocker, serverSubject, "correct --cluster or --context", "it has %s on %s, but this cluster is on %s", c.Cluster, r.provider.GetName(), c.cloud.name)
		return
	}
	r.judgePermissions(ctx)
	if !c.readable {
		return
	}
	if r.info, err = c.kube.Info(ctx, r.provider); err != nil {
		c.addf(Unchecked, serverSubject, tryAgain, "%v; so these are not checked: %s", err, left)
		return
	}
	for _, name := range r.info.GetUnreadableConfigMaps() {
		c.addf(Unchecked, "ConfigMap "+name, "run the check with the right to read it", "it cannot be read, and it decides whether nodes drift for a new image")
	}
	r.judgeMachines(ctx)
	for i := range c.classes {
		r.judgeResolved(ctx, &c.classes[i])
	}
	// The rest have no NodeClass, and so nothing to differ from.
	for i := range c.launched {
		c.decide(&c.launched[i], Kept, "")
	}
}

func (r rehearsal) judgePermissions(ctx context.Context) {
	const subject = "cloud permissions"
	checked, err := r.server.Diagnostics().CheckPermissions(ctx, &sawmillv1.CheckPermissionsRequest{Cluster: r.Cluster})
	if err != nil {
		r.addf(Unchecked, subject, "check again as a viewer or an admin", "%v", err)
		return
	}
	var denied, unknown []string
	readsQueue := false
	for _, permission := range checked.GetPermissions() {
		readsQueue = readsQueue || strings.HasPrefix(permission.GetAction(), "sqs:")
		switch {
		case permission.GetOptional(), permission.GetAllowed():
		case permission.Allowed == nil:
			unknown = append(unknown, permission.GetAction())
		default:
			denied = append(denied, permission.GetAction())
		}
	}
	switch {
	case len(denied) > 0:
		r.addf(Blocker, subject, `allow them; "sawmillctl doctor" has the details`, "%s may not call %s", checked.GetPrincipal(), suggest.List(denied))
	case len(unknown) > 0:
		r.addf(Warning, subject, `"sawmillctl doctor" says why`, "none is denied, but the cloud gave no verdict on %s", suggest.List(unknown))
	default:
		r.addf(OK, subject, "", "the server may call every action that it always needs")
	}
	if r.hasQueue() && !readsQueue {
		r.addf(Blocker, "interruptions", "give the server's account an interruptionQueue of its own", "upstream reads a queue and the server none, so spot nodes would go undrained")
	}
}

// judgeResolved judges a NodeClass in the cloud, and then its NodePools and claims.
func (r rehearsal) judgeResolved(ctx context.Context, class *unstructured.Unstructured) {
	claims := kubeview.OfClass(r.launched, class.GetKind(), class.GetName())
	message := r.readyMessage(ctx, class)
	if message == nil {
		r.undecide(claims, "the "+classSubject(class)+" is not ready")
		return
	}
	for i := range r.pools {
		if r.pools[i].Spec.Template.Spec.NodeClassRef.Name == class.GetName() {
			r.judgeRequirements(ctx, &r.pools[i], message)
		}
	}
	// Karpenter looks for drift only among a NodePool's claims.
	if claims = slices.DeleteFunc(claims, func(claim karpv1.NodeClaim) bool { return r.poolOf(&claim) == nil }); len(claims) == 0 {
		return
	}
	if err := r.judgeDrift(ctx, message, claims); err != nil {
		r.undecide(claims, err.Error())
	}
}

// readyMessage returns nil, after a finding, for a class that would not be ready.
func (r rehearsal) readyMessage(ctx context.Context, class *unstructured.Unstructured) *sawmillv1.NodeClass {
	if r.refused[class.GetName()] {
		return nil
	}
	var previewed *sawmillv1.PreviewNodeClassResponse
	message, err := storedclass.Message(class)
	if err == nil {
		previewed, err = r.server.Diagnostics().PreviewNodeClass(ctx, &sawmillv1.PreviewNodeClassRequest{Cluster: r.Cluster, NodeClass: message, ClusterInfo: r.info})
	}
	if err != nil {
		r.addf(Unchecked, classSubject(class), tryAgain, "%v", err)
		return nil
	}
	var ready *sawmillv1.Condition
	for _, condition := range previewed.GetConditions() {
		if condition.GetType() == "Ready" {
			ready = condition
		}
	}
	switch metav1.ConditionStatus(ready.GetStatus()) {
	case metav1.ConditionTrue:
		r.addf(OK, classSubject(class), "", "it would be ready")
		return message
	case metav1.ConditionFalse:
		r.addf(Blocker, classSubject(class), "mend the server's config, or "+changeClassFirst, "it would not be ready, and would launch nothing: %s", ready.GetMessage())
	default:
		r.addf(Unchecked, classSubject(class), tryAgain, "the server could not ask the cloud: %s", ready.GetMessage())
	}
	return nil
}

func (r rehearsal) judgeRequirements(ctx context.Context, pool *karpv1.NodePool, class *sawmillv1.NodeClass) {
	subject, fix := "NodePool "+pool.Name, `"sawmillctl explain nodepool `+pool.Name+`" shows what rules each type out`
	claim := storedclaim.Message(kubeview.WidestClaim(pool))
	claim.Uid = "explained"
	if r.controller.value("MIN_VALUES_POLICY") == "BestEffort" {
		for _, requirement := range claim.GetRequirements() {
			requirement.MinValues = 0
		}
	}
	explained, err := r.server.Diagnostics().ExplainLaunch(ctx, &sawmillv1.ExplainLaunchRequest{Cluster: r.Cluster, NodeClaim: claim, NodeClass: class, ClusterInfo: r.info})
	passing := slices.ContainsFunc(explained.GetExclusions(), func(e *sawmillv1.Exclusion) bool {
		return providers.ExclusionCause(e.GetCause()) == providers.ExcludedByShortage
	})
	switch {
	case client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_INVALID_REQUEST:
		r.addf(Blocker, subject, "correct its requirements or labels", "the server would refuse its claims: %v", err)
	case err != nil:
		r.addf(Unchecked, subject, tryAgain, "%v", err)
	case explained.GetRefusal() == "":
		r.addf(OK, subject, "", "a launch would have %s to try", plural.Count(len(explained.GetCandidates()), "offering"))
	case passing:
		r.addf(Warning, subject, fix, "the cloud is short of what it allows: %s", explained.GetRefusal())
	default:
		r.addf(Blocker, subject, fix, "it could launch nothing: %s", explained.GetRefusal())
	}
}

func (r rehearsal) undecide(claims []karpv1.NodeClaim, why string) {
	for i := range claims {
		r.decide(&claims[i], Undecided, why)
	}
}
