package aws_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
)

func TestPagesThatAreAskedForEarlyStillJoinUp(t *testing.T) {
	const machines = 1001
	inWorldSelling(t, []string{"m5.large"}, "", func(t *testing.T, w *world) {
		first := w.create(claim("a", w.class(nil)))
		require.NoError(t, w.CopyInstance(first.ProviderID, make([]map[string]string, machines-1)))
		list := func(edit func(string) string) ([]providers.Instance, error) {
			time.Sleep(time.Minute + time.Second)
			defer w.rewriteAnswers(edit)()
			return w.Blue.List(t.Context())
		}

		// "Y" begins each of the simulator's tokens.
		listed, err := list(strings.NewReplacer("<nextToken>Y", "<nextToken>&#89;").Replace)
		require.NoError(t, err)
		require.Len(t, listed, machines)

		var spotted atomic.Bool
		_, err = list(func(answer string) string {
			before, token, ok := strings.Cut(answer, "<nextToken>")
			if !ok || spotted.Swap(true) {
				return answer
			}
			// The SDK finds no token where the spotter does.
			return before + "<!--<nextToken>" + strings.Replace(token, "</nextToken>", "</nextToken>-->", 1)
		})
		requireReason(t, providers.CloudUnavailable, err)
	})
}
