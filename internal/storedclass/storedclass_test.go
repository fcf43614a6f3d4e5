package storedclass_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sawmill.dev/sawmill/internal/storedclass"
)

func TestAStoredClass(t *testing.T) {
	class := &unstructured.Unstructured{}
	require.NoError(t, class.UnmarshalJSON([]byte(`{"kind": "Class", "spec": {"image": "a"},
		"metadata": {"name": "web", "generation": 2, "annotations": {"hash": "1", "kubectl.kubernetes.io/last-applied-configuration": "{}"}},
		"status": {"zone": "z", "conditions": [{"type": "Ready", "status": "True", "observedGeneration": 2}]}}`)))

	message, err := storedclass.Message(class)
	require.NoError(t, err)
	require.JSONEq(t, `{"kind": "Class", "name": "web", "annotations": {"hash": "1"}, "spec": {"image": "a"}, "status": {"zone": "z"}}`, protojson.Format(message))

	require.NotNil(t, storedclass.Ready(class))
	class.SetGeneration(3)
	require.Nil(t, storedclass.Ready(class), "the condition is about an earlier spec")
}

func TestAClassBootsOnlyTheArchitecturesOfItsImages(t *testing.T) {
	for _, field := range []string{"amis", "images"} {
		class := &unstructured.Unstructured{}
		require.NoError(t, class.UnmarshalJSON([]byte(`{"kind": "Class", "status": {"`+field+`": [{"requirements": [
			{"key": "gpu", "operator": "DoesNotExist"}, {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}]}}`)))
		require.True(t, storedclass.Boots(class, "amd64"), field)
		require.False(t, storedclass.Boots(class, "arm64"), field)
	}
}
