package kubeview

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnOlderDefinitionIsFoundOut(t *testing.T) {
	wanted, err := Wanted("EC2NodeClass")
	require.NoError(t, err)
	installed := wanted.DeepCopy()
	require.Empty(t, Lacks(installed, wanted))

	spec := installed.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	term := spec.Properties["subnetSelectorTerms"].Items.Schema
	delete(term.Properties, "id")
	term.XPreserveUnknownFields = new(true)
	require.Empty(t, Lacks(installed, wanted), "the field is kept all the same")
	term.XPreserveUnknownFields = nil
	require.Contains(t, Lacks(installed, wanted), "spec.subnetSelectorTerms[].id")

	installed.Spec.Versions[0].Served = false
	require.Equal(t, "it does not serve v1", Lacks(installed, wanted))
}
