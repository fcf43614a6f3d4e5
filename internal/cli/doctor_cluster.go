package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/plural"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func (d *doctor) checkKubernetes(ctx context.Context, reader kubeview.Reader) {
	release, err := reader.Version()
	if err != nil {
		d.addf("Kubernetes", checkFailed, "%v; check --kubeconfig and --context", err)
		d.skip("Kubernetes cannot be reached", "same cluster", "CRDs")
		return
	}
	d.addf("Kubernetes", checkOK, "%s runs %s", reader.Config.Host, release)
	d.checkSameCluster(ctx, reader)
	// Karpenter's other kinds are behind feature gates.
	d.checkDefinition(ctx, reader, "NodePool")
	d.checkDefinition(ctx, reader, "NodeClaim")
	if d.provider == nil {
		d.skip("only the server knows the cluster's cloud", "CRD of the NodeClass")
	}
	for _, kind := range d.provider.GetNodeClassKinds() {
		d.checkDefinition(ctx, reader, kind.GetKind())
	}
}

// checkSameCluster goes by machines first, since one cluster can have several addresses.
func (d *doctor) checkSameCluster(ctx context.Context, reader kubeview.Reader) {
	const check = "same cluster"
	if d.provider == nil {
		d.skip("the server cannot be used", check)
		return
	}
	claims, claimsErr := reader.Claims(ctx)
	claims = kubeview.Launched(claims)
	machines, machinesErr := d.server.List(ctx)
	owned := map[string]bool{}
	for _, machine := range machines {
		owned[strings.ToLower(machine.GetProviderId())] = true
	}
	address := func(url string) string {
		return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ":443"))
	}
	switch name := d.server.Cluster(); {
	case slices.ContainsFunc(claims, func(c karpv1.NodeClaim) bool { return owned[strings.ToLower(c.Status.ProviderID)] }):
		d.addf(check, checkOK, "the kubeconfig's NodeClaims have machines of %s", name)
	case d.endpoint != "" && address(d.endpoint) == address(reader.Config.Host):
		d.addf(check, checkOK, "the kubeconfig has the API server of %s", name)
	case claimsErr != nil:
		d.skip(claimsErr.Error(), check)
	case machinesErr != nil:
		d.skip(machinesErr.Error(), check)
	case len(claims) > 0, slices.ContainsFunc(machines, (*sawmillv1.Instance).GetCollectable):
		d.addf(check, checkFailed, "the kubeconfig's cluster has %s and %s has %s, and none match; correct --context or --cluster",
			plural.Count(len(claims), "NodeClaim"), name, plural.Count(len(machines), "machine"))
	default:
		d.skip(fmt.Sprintf("there are no machines to compare, and the server knows the API server of %s as %q", name, d.endpoint), check)
	}
}

func (d *doctor) checkDefinition(ctx context.Context, reader kubeview.Reader, kind string) {
	const fix = "apply this version's CRDs"
	wanted, err := kubeview.Wanted(kind)
	if err != nil {
		d.skip(err.Error(), "CRD of "+kind)
		return
	}
	check := "CRD " + wanted.Name
	switch installed, err := reader.Definition(ctx, wanted.Name); {
	case apierrors.IsNotFound(err):
		d.addf(check, checkFailed, "it is not installed; %s", fix)
	case err != nil:
		d.skip(err.Error(), check)
	case kubeview.Lacks(installed, wanted) != "":
		d.addf(check, checkFailed, "%s; %s", kubeview.Lacks(installed, wanted), fix)
	default:
		d.addf(check, checkOK, "it serves every version and field that this version knows")
	}
}
