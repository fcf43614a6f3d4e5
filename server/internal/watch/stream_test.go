package watch

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

func only(t *testing.T, messages []*pb.WatchResponse) *pb.WatchResponse {
	t.Helper()
	require.Len(t, messages, 1)
	return messages[0]
}

func TestAFailureIsSentOnceUntilItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, catalog := &source{}, newCatalog(3)
		cloud.set("a", catalog, nil)
		c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a")}})
		first := only(t, c.receive()).GetCatalog()

		for _, tc := range []struct {
			err    error
			reason string
		}{
			{providers.Errorf(providers.Throttled, "slow"), "THROTTLED"},
			{errors.New("odd"), "INSTANCE_TYPE_RESOLUTION_FAILED"},
			{errors.New("odder"), "INSTANCE_TYPE_RESOLUTION_FAILED"},
		} {
			cloud.set("a", nil, tc.err)
			failure := only(t, c.receive()).GetFailure()
			require.Equal(t, tc.reason, failure.GetReason())
			require.Equal(t, tc.err.Error(), failure.GetMessage())
			time.Sleep(3 * pollInterval)
			require.Empty(t, c.receive())
		}

		cloud.set("a", catalog, nil)
		recovered := only(t, c.receive()).GetCatalog()
		require.Equal(t, first.GetShapesVersion(), recovered.GetShapesVersion())
		require.Nil(t, recovered.GetShapes())
		require.Nil(t, recovered.GetOfferings())
	})
}

func TestOneBadClassHoldsNoOtherBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, shuffled := &source{}, newCatalog(3)
		slices.Reverse(shuffled.InstanceTypes)
		cloud.setQuietly("hangs", func(ctx context.Context) (*providers.Catalog, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		cloud.setQuietly("panics", func(context.Context) (*providers.Catalog, error) { panic("boom") })
		cloud.set("shuffled", shuffled, nil)
		cloud.set("fine", newCatalog(3), nil)
		c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("hangs"), named("panics"), named("shuffled"), named("fine")}})
		hasCatalog := map[string]bool{}
		for _, message := range c.receive() {
			hasCatalog[message.GetCatalog().GetName()+message.GetFailure().GetName()] = message.GetCatalog() != nil
		}
		require.Equal(t, map[string]bool{"panics": false, "shuffled": false, "fine": true}, hasCatalog)

		time.Sleep(catalogTimeout)
		require.Equal(t, "hangs", only(t, c.receive()).GetFailure().GetName())
	})
}

func TestAPanicBesideTheStreamEndsOnlyIt(t *testing.T) {
	subscription := Subscription{Logger: zap.NewNop(), Headroom: func(context.Context, func(*pb.Headroom)) { panic("boom") }}
	err := new(Hub).Serve(t.Context(), subscription, func(*pb.WatchResponse) error { return nil })
	require.ErrorContains(t, err, "a fault of its own")
}

func TestPollingFindsWhatOnlyTheCloudKnows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := &source{}
		cloud.set("a", newCatalog(3), nil)
		c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a")}})
		only(t, c.receive())
		cloud.set("a", newCatalog(3), nil)
		require.Empty(t, c.receive(), "equal content at a new address was sent")

		cloud.setQuietly("a", always(newCatalog(2), nil))
		require.Empty(t, c.receive())
		time.Sleep(pollInterval)
		require.Equal(t, []string{"type-0002"}, only(t, c.receive()).GetCatalog().GetShapes().GetRemoved())
	})
}

func TestBurstsCoalesceAndASlowReaderSkipsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, catalog := &source{}, newCatalog(3)
		cloud.set("a", catalog, nil)
		c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a")}})
		synctest.Wait()
		for price := range 1000 {
			cloud.set("a", repriced(catalog, 1, float64(price)), nil)
			time.Sleep(time.Millisecond)
		}
		received := c.receive()
		require.Len(t, received, 2)
		require.InDelta(t, 999, received[1].GetCatalog().GetOfferings().GetChanged()[0].GetOfferings()[0].GetPrice(), 0)
		c.hangUp()
		require.LessOrEqual(t, cloud.reads, 12)
	})
}

func TestEachStreamGetsAnEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids := func(c *caller) (got []string) {
			for _, message := range c.receive() {
				got = append(got, message.GetEvent().GetId())
			}
			return got
		}
		hub, cloud := &Hub{}, &source{}
		cloud.setEvents("1")
		first, deaf := open(t, hub, Subscription{Source: cloud, Events: true}), open(t, hub, Subscription{Source: cloud})
		require.Equal(t, []string{"1"}, ids(first))
		cloud.setEvents("1", "2")
		require.Equal(t, []string{"2"}, ids(first))
		cloud.setEvents("2")
		time.Sleep(3 * pollInterval)
		require.Empty(t, ids(first))
		require.Equal(t, []string{"2"}, ids(open(t, hub, Subscription{Source: cloud, Events: true})))
		require.Empty(t, ids(deaf))
	})
}
