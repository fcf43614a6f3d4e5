package classspec

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInlinedFieldsHashAsTheirOwn(t *testing.T) {
	type Disk struct {
		Size int `json:"size"`
	}
	type nested struct {
		Name string `json:"name"`
		Disk
	}
	type flat struct {
		Name string `json:"name"`
		Size int    `json:"size"`
	}
	require.ElementsMatch(t, LinesOf("spec", reflect.ValueOf(flat{"a", 7})), LinesOf("spec", reflect.ValueOf(nested{"a", Disk{7}})))
}
