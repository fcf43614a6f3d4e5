package migrate

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/suggest"
)

const upgradeFirst = "upgrade upstream and its CRDs first, by its own upgrade guide"

func (c *check) judgeDefinitions(ctx context.Context) error {
	c.readable = true
	var releases []string
	for _, kind := range [][2]string{{"NodePool", kubeview.KarpenterV1.Version}, {"NodeClaim", kubeview.KarpenterV1.Version}, {c.cloud.kind.Kind, c.cloud.kind.Version}} {
		wanted, err := kubeview.Wanted(kind[0])
		if err != nil {
			return err
		}
		installed, err := c.kube.Definition(ctx, wanted.Name)
		if apierrors.IsNotFound(err) {
			installed = &kubeview.Definition{}
		} else if err != nil {
			return err
		}
		if !serves(installed, kind[1]) {
			c.readable = false
			c.addf(Blocker, "CRD "+wanted.Name, upgradeFirst, "the cluster does not serve %s, which the shim reads", kind[1])
			continue
		}
		c.judgeDefinition(installed, wanted)
		if notes := installed.Annotations; notes["meta.helm.sh/release-name"] != "" && notes["helm.sh/resource-policy"] != "keep" {
			releases = append(releases, notes["meta.helm.sh/release-namespace"]+"/"+notes["meta.helm.sh/release-name"])
		}
	}
	if len(releases) > 0 {
		c.addf(Warning, "CRDs", "never uninstall it; hand the CRDs over as docs/migration.md shows",
			"the Helm release %s owns them, and to uninstall it would delete every NodeClaim and its machine", suggest.List(releases))
	}
	return nil
}

func serves(definition *kubeview.Definition, version string) bool {
	return slices.ContainsFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version && v.Served })
}

func (c *check) judgeDefinition(installed, wanted *kubeview.Definition) {
	subject := "CRD " + wanted.Name
	obsolete := slices.DeleteFunc(slices.Clone(installed.Status.StoredVersions), func(version string) bool { return serves(wanted, version) })
	switch conversion, lack := installed.Spec.Conversion, kubeview.Lacks(installed, wanted); {
	case conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter:
		c.addf(Blocker, subject, upgradeFirst, "it converts versions through a webhook, which stops with upstream")
	case len(obsolete) > 0:
		c.addf(Blocker, subject, upgradeFirst, "objects may still be stored as %s, which Sawmill's CRD does not have", suggest.List(obsolete))
	case lack != "":
		c.addf(Warning, subject, "install the chart sawmill-crds before the shim", "%s", lack)
	default:
		c.addf(OK, subject, "", "it has every version and field that Sawmill knows")
	}
}
