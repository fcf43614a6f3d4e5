package aws_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
)

func TestPreviewJudgesAsResolvingDoesAndMakesNothing(t *testing.T) {
	for reason, changes := range map[string]fields{
		"":                   nil,
		"InvalidSpec":        {"userdata": "x"},
		"SubnetsNotFound":    {"subnetSelectorTerms": []fields{{"tags": fields{"no": "such"}}}},
		"RoleNotAllowed":     {"role": "KarpenterNodeRole-green"},
		"SnapshotNotAllowed": {"blockDeviceMappings": []fields{{"deviceName": "/dev/xvda", "ebs": fields{"snapshotID": "snap-0123"}}}},
		"ValidationFailed":   {"userData": "MIME-Version: 1.0\nContent-Type: multipart/mixed\n\nbroken"},
	} {
		t.Run(reason, func(t *testing.T) {
			inStrictWorld(t, func(t *testing.T, w *world) {
				previewer, ok := w.Blue.(providers.ClassPreviewer)
				require.True(t, ok)
				var previewed providers.NodeClassState
				w.onlyReading(func() {
					var err error
					previewed, err = previewer.PreviewNodeClass(t.Context(), w.class(changes), providers.ClusterInfo{})
					require.NoError(t, err)
				})
				found := ""
				for _, condition := range previewed.Conditions {
					if condition.Status != providers.ConditionTrue && condition.Reason != "AwaitingReconciliation" && found == "" {
						found = condition.Reason
					}
				}
				require.Equal(t, reason, found)
				resolved, err := w.Blue.ResolveNodeClass(t.Context(), w.class(changes), providers.ClusterInfo{})
				require.NoError(t, err)
				require.Equal(t, resolved.Conditions, previewed.Conditions)
			})
		})
	}
}
