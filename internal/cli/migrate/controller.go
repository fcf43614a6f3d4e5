package migrate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/version"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/internal/suggest"
)

const (
	upstreamSubject = "upstream"
	sharedLease     = "karpenter-leader-election"
)

var imageTag = regexp.MustCompile(`:([\w.-]+)(@|$)`)

// controller is upstream's pod.
type controller struct {
	namespace string
	pod       corev1.PodSpec
	container corev1.Container
	variables
}

// usesNodeResolver means that the pod does without the cluster's DNS.
func (c controller) usesNodeResolver() bool {
	policy := cmp.Or(c.pod.DNSPolicy, corev1.DNSClusterFirst)
	return policy == corev1.DNSDefault || (c.pod.HostNetwork && policy == corev1.DNSClusterFirst)
}

func (c *check) readController(ctx context.Context, named string) error {
	deployment, err := c.findDeployment(ctx, named)
	if deployment == nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	if len(pod.Containers) == 0 {
		return fmt.Errorf("the Deployment %s has no container", kubeclient.ObjectKeyFromObject(deployment))
	}
	container := pod.Containers[max(0, slices.IndexFunc(pod.Containers, runsKarpenter))]
	c.controller = controller{namespace: deployment.Namespace, pod: pod, container: container, variables: c.readVariables(ctx, deployment.Namespace, container)}
	c.Upstream = &Upstream{
		Namespace: deployment.Namespace, Name: deployment.Name, Version: deployment.Labels["app.kubernetes.io/version"],
		ServiceAccount: cmp.Or(pod.ServiceAccountName, "default"),
	}
	if tag := imageTag.FindStringSubmatch(strings.Split(container.Image, "@")[0]); tag != nil {
		if _, err := version.ParseGeneric(tag[1]); err == nil {
			c.Upstream.Version = tag[1]
		}
	}
	// Without it, only the AWS account's ID is missing from the proposal, and is marked so.
	var account corev1.ServiceAccount
	if c.kube.Get(ctx, kubeclient.ObjectKey{Namespace: deployment.Namespace, Name: c.Upstream.ServiceAccount}, &account) == nil {
		c.Upstream.CloudIdentity = cmp.Or(account.Annotations["eks.amazonaws.com/role-arn"], account.Annotations["azure.workload.identity/client-id"])
	}
	return nil
}

// findDeployment returns nil, after a finding, if the search finds none.
func (c *check) findDeployment(ctx context.Context, named string) (*appsv1.Deployment, error) {
	const fix = "name it with --deployment NAMESPACE/NAME"
	if named != "" {
		namespace, name, _ := strings.Cut(named, "/")
		if namespace == "" || name == "" {
			return nil, fmt.Errorf("--deployment is %q; write NAMESPACE/NAME, such as kube-system/karpenter", named)
		}
		var deployment appsv1.Deployment
		if err := c.kube.Get(ctx, kubeclient.ObjectKey{Namespace: namespace, Name: name}, &deployment); err != nil {
			return nil, fmt.Errorf("reading the Deployment %s: %w", named, err)
		}
		return &deployment, nil
	}
	var all appsv1.DeploymentList
	if err := c.kube.List(ctx, &all); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("looking for upstream's Deployment: %w; %s", err, fix)
	} else if err != nil {
		return nil, fmt.Errorf("looking for upstream's Deployment: %w", err)
	}
	var names []string
	found := slices.DeleteFunc(all.Items, func(d appsv1.Deployment) bool {
		return !slices.ContainsFunc(d.Spec.Template.Spec.Containers, runsKarpenter)
	})
	for _, deployment := range found {
		names = append(names, deployment.Namespace+"/"+deployment.Name)
	}
	switch len(found) {
	case 0:
		c.addf(Unchecked, upstreamSubject, fix+"; if AKS or EKS runs Karpenter for you, Sawmill cannot stop it or share its Lease",
			"no Deployment runs it, so its settings are not in the proposed files")
		return nil, nil
	case 1:
		return &found[0], nil
	default:
		return nil, fmt.Errorf("the Deployments %s all look like upstream's; %s", suggest.List(names), fix)
	}
}

// runsKarpenter goes by a variable that both upstream charts set, or by the image's usual name.
func runsKarpenter(container corev1.Container) bool {
	sets := func(name string) bool {
		return slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	}
	return !sets("SAWMILL_SERVER") && (sets("KARPENTER_SERVICE") || strings.Contains(container.Image, "karpenter/controller"))
}

func (c *check) judgeController() {
	if c.Upstream == nil {
		return
	}
	known := version.MustParseGeneric(c.cloud.release)
	switch runs, err := version.ParseGeneric(c.Upstream.Version); {
	case err != nil:
		c.addf(Warning, upstreamSubject, "compare its release notes with "+c.cloud.release, "neither its image's tag nor its labels give a version")
	case runs.Major() < 1:
		c.addf(Blocker, upstreamSubject, "upgrade it to 1.0 or later first", "%s is older than Karpenter's v1 API", runs)
	case runs.AtLeast(known.WithMinor(known.Minor() + 1)):
		c.addf(Warning, upstreamSubject, "read its release notes for what Sawmill lacks", "%s is newer than %s, which Sawmill follows", runs, known)
	case !runs.AtLeast(known):
		c.addf(Warning, upstreamSubject, "read the upgrade notes in between, or upgrade upstream first", "%s is older than %s, so the swap also upgrades Karpenter", runs, known)
	}
	if c.controller.isOn("DISABLE_LEADER_ELECTION") || cmp.Or(c.controller.value("LEADER_ELECTION_NAME"), sharedLease) != sharedLease {
		c.addf(Warning, "leader election", "see that upstream's pods are gone before the shim starts, and that nothing brings them back",
			"upstream does not hold the Lease %s, so nothing keeps it and the shim from acting at once", sharedLease)
	}
	if c.controller.usesNodeResolver() {
		c.addf(Warning, "DNS", "give sawmill.server in "+ShimValuesFile+" as the Service's IP or a load balancer's name",
			"upstream's pods use their nodes' resolver, so the shim would not find the server by a .svc name")
	}
	if pod := c.controller.pod; len(pod.Containers)+len(pod.InitContainers) > 1 || len(pod.Volumes) > 0 {
		c.addf(Warning, upstreamSubject, "if the shim needs them, use extraVolumes or a post-renderer", "its pod has volumes or further containers, which are not carried over")
	}
}
