package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
)

const (
	// sampleBytes is how far apart the heap profile's samples are.
	sampleBytes = 16 << 10
	// catalogFrame is in Karpenter core's wrapper of either provider.
	catalogFrame = "metrics.(*decorator).GetInstanceTypes"
	podInterval  = 2 * time.Second
)

func catalogWork(s sizes) string {
	return fmt.Sprintf("Karpenter's own calls for %d NodePools, %d NodeClasses and all instance types, over %s", s.pools, s.classes, s.catalogWindow)
}

// catalogUse is what the calls of GetInstanceTypes have cost.
type catalogUse struct {
	usage
	bytes, rpcs float64
}

func measureCatalog(ctx context.Context, t trial) (o outcome, _ error) {
	calling := func(options launchOptions) func(context.Context, *world) (catalogUse, error) {
		return func(ctx context.Context, w *world) (catalogUse, error) { return callCatalog(ctx, w, options) }
	}
	ours, theirs, err := inTurn(ctx, t.in("time"), plan{clusters: 1}, calling(launchOptions{}))
	if err != nil {
		return o, err
	}
	// Sampling slows whoever allocates more, so it has a run of its own.
	sampling := launchOptions{profiling: true, env: []string{fmt.Sprint("GODEBUG=memprofilerate=", sampleBytes)}}
	ourHeap, theirHeap, err := together(ctx, t.in("allocation"), plan{clusters: 1}, calling(sampling))
	if err != nil {
		return o, err
	}
	if theirHeap.bytes == 0 {
		return o, fmt.Errorf("upstream's heap profile has no sample under %s", catalogFrame)
	}
	eager := plan{side: sawmill, clusters: 1, account: clouds.Settings{"spotPriceInterval": "2s"}}
	sent, err := inWorld(ctx, t.in("prices"), eager, func(w *world) (transfer, error) { return watchPrices(ctx, w) })
	if err != nil {
		return o, err
	}
	o.figures = []figure{
		amount("RPCs for GetInstanceTypes", "RPCs", ours.rpcs, 0),
		versus("time of a call", "µs", 1e6*ours.seconds/ours.count, 1e6*theirs.seconds/theirs.count, 0.1),
		versus("allocation of a call", "bytes", ourHeap.bytes/ourHeap.count, theirHeap.bytes/theirHeap.count, 0.1),
		amount("a change to one price", "bytes", sent.onePrice, 0.01).over("the catalog", sent.catalog),
		amount("a change to every spot price", "bytes", sent.allPrices, 0.01).over("the catalog", sent.catalog),
	}
	o.note("Sawmill: calls", ours.count)
	o.note("upstream: calls", theirs.count)
	o.note("spot prices", sent.prices)
	return o, nil
}

func callCatalog(ctx context.Context, w *world, options launchOptions) (used catalogUse, _ error) {
	c, err := w.startCluster(ctx, w.names[0], classesAndPools(w.names[0], w.classes, w.pools), options)
	if err == nil {
		err = w.awaitPools(ctx, c)
	}
	if err != nil {
		return used, err
	}
	// Each new pod starts a round of scheduling, which reads every pool's types.
	pods := 0
	schedule := func(d time.Duration) error {
		for end := time.Now().Add(d); time.Now().Before(end); pods++ {
			if err := errors.Join(c.api.Create(hugePod(fmt.Sprint("huge-", pods))), sleep(ctx, podInterval)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := errors.Join(schedule(podInterval), w.awaitCatalog(ctx, c.controller), schedule(podInterval)); err != nil {
		return used, err
	}
	defer w.startProfiles(ctx)()
	before, err := w.catalogUse(ctx, c, options.profiling)
	if err := errors.Join(err, schedule(w.catalogWindow)); err != nil {
		return used, err
	}
	after, err := w.catalogUse(ctx, c, options.profiling)
	used = catalogUse{after.since(before.usage), after.bytes - before.bytes, after.rpcs - before.rpcs}
	if err == nil && (used.count == 0 || used.errors > 0) {
		err = fmt.Errorf("%.0f of %.0f calls of GetInstanceTypes failed", used.errors, used.count)
	}
	return used, err
}

func (w *world) catalogUse(ctx context.Context, c *cluster, withHeap bool) (used catalogUse, err error) {
	if used.usage, err = c.usage(ctx, "GetInstanceTypes"); err != nil {
		return used, err
	}
	if withHeap {
		profile, err := fetch(ctx, "http://"+c.metrics+"/debug/pprof/heap?gc=1&debug=1")
		used.bytes = allocatedUnder(catalogFrame, string(profile))
		return used, err
	}
	if w.side == upstream {
		return used, nil
	}
	page, err := scrape(ctx, w.serverMetrics)
	const started = "grpc_server_started_total"
	if err == nil && page.sum(started, `grpc_method="Watch"`) == 0 {
		err = fmt.Errorf("the server's %s does not count the shim's calls", started)
	}
	used.rpcs = page.sum(started, `grpc_method="GetInstanceTypes"`) + page.sum(started, `grpc_method="Watch"`)
	return used, err
}

// allocatedUnder estimates, from a heap profile in text, the bytes ever allocated below a function.
func allocatedUnder(function, profile string) (total float64) {
	var sampled float64
	for line := range strings.Lines(profile) {
		if strings.HasPrefix(line, "#") {
			if strings.Contains(line, function) {
				total, sampled = total+sampled, 0
			}
			continue
		}
		var live, liveBytes, objects, bytes int64
		sampled = 0
		if _, err := fmt.Sscanf(line, "%d: %d [%d: %d]", &live, &liveBytes, &objects, &bytes); err == nil && objects > 0 {
			// The divisor is the chance that an object of this size is sampled.
			sampled = float64(bytes) / (1 - math.Exp(-float64(bytes)/float64(objects)/sampleBytes))
		}
	}
	return total
}

// transfer is the bytes that Watch sends: a whole catalog, and changes to one spot price and to all of them.
type transfer struct{ catalog, onePrice, allPrices, prices float64 }

// watchPrices moves prices in the simulator, and waits for the server to read them.
func watchPrices(ctx context.Context, w *world) (sent transfer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := w.tenant(w.names[0])
	if err != nil {
		return sent, err
	}
	stream, whole, err := t.watch(ctx)
	if err != nil {
		return sent, err
	}
	pools := spotPools(whole.GetCatalog())
	if len(pools) == 0 {
		return sent, errors.New("the catalog has no spot price")
	}
	sent.catalog, sent.prices = float64(proto.Size(whole)), float64(len(pools))
	if sent.onePrice, err = w.raisePrices(stream, pools[len(pools)-1:]); err == nil {
		sent.allPrices, err = w.raisePrices(stream, pools)
	}
	return sent, err
}

func spotPools(catalog *sawmillv1.CatalogUpdate) (pools []awssim.Pool) {
	for _, sold := range catalog.GetOfferings().GetChanged() {
		for _, offering := range sold.GetOfferings() {
			if offering.GetCapacityType() == karpv1.CapacityTypeSpot && offering.Price != nil {
				pools = append(pools, awssim.Pool{InstanceType: sold.GetInstanceType(), Zone: offering.GetZone(), CapacityType: awssim.Spot})
			}
		}
	}
	return pools
}

// raisePrices returns the bytes that the stream takes to bring all the new prices.
func (w *world) raisePrices(stream grpc.ServerStreamingClient[sawmillv1.WatchResponse], pools []awssim.Pool) (bytes float64, _ error) {
	for _, pool := range pools {
		price, err := w.AWS.Price(pool)
		if err == nil {
			err = w.AWS.SetSpotPrice(pool.InstanceType, pool.Zone, price*1.03)
		}
		if err != nil {
			return 0, err
		}
	}
	for missing := len(pools); missing > 0; {
		change, err := stream.Recv()
		if err != nil {
			return 0, fmt.Errorf("%d of %d prices have not come: %w", missing, len(pools), err)
		}
		offerings := change.GetCatalog().GetOfferings()
		if len(offerings.GetChanged()) > 0 {
			return 0, fmt.Errorf("more than a price of %s has changed", offerings.GetChanged()[0].GetInstanceType())
		}
		missing -= len(offerings.GetPrices().GetMicrodollars())
		bytes += float64(proto.Size(change))
	}
	return bytes, nil
}
