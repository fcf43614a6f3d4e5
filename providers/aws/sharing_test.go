package aws_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
	"sawmill.dev/sawmill/providers/internal/floodtest"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/awssim/awssimtest"
)

// newSmallWorld sells few types, which keeps thousands of launches quick.
func newSmallWorld(t *testing.T) *world {
	t.Helper()
	return &world{t: t, Sim: awssimtest.StartInProcess(t, awssim.Config{Latency: latency, InstanceTypes: []string{"m5.large", "m5.xlarge"}})}
}

// serve runs the world's account until the test ends, and returns once its first window has passed.
func (w *world) serve(cloud providers.Cloud, config providers.AccountConfig, extraSettings string) providers.StatusReporter {
	config.Logger, config.Settings = zap.NewNop(), settingsOf(w.t, fmt.Sprintf(
		"region: %s\nendpoint: %s\ncredentials: {accessKeyID: %s, secretAccessKey: %s}\n%s",
		w.Region(), w.URL, awssim.AccessKeyID, awssim.SecretAccessKey, extraSettings))
	account, err := cloud.OpenAccount(config)
	require.NoError(w.t, err)
	for name, provider := range map[string]*providers.Provider{"blue": &w.Blue, "green": &w.Green} {
		*provider, err = account.AddCluster(name, settingsOf(w.t, "allow: {everything: true}"))
		require.NoError(w.t, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { account.Run(ctx) })
	w.Kill = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(w.Kill)
	time.Sleep(2 * window)
	reporter, ok := account.(providers.StatusReporter)
	require.True(w.t, ok)
	return reporter
}

func (w *world) launching(provider providers.Provider) floodtest.Work {
	class := w.class(nil)
	return func(ctx context.Context, name string) error {
		return createPatiently(ctx, provider, claim(name, class, ofType("m5.large"), ofCapacity(providers.OnDemand)))
	}
}

func createPatiently(ctx context.Context, provider providers.Provider, launch providers.Launch) error {
	for {
		if _, err := provider.Create(ctx, launch); providers.ReasonOf(err) != providers.Throttled {
			return err
		}
	}
}

func measureFlood(t *testing.T, settings string, sceneIn func(w *world) floodtest.Scene) (result floodtest.Result) {
	synctest.Test(t, func(t *testing.T) {
		w := newSmallWorld(t)
		account := w.serve(aws.NewCloud(aws.CloudConfig{HTTPClient: w}), providers.AccountConfig{Name: "test"}, settings)
		result = floodtest.Measure(t, sceneIn(w))
		for _, bucket := range account.Status().Buckets {
			require.Zero(t, bucket.Throttled, bucket.Name)
		}
	})
	return result
}

func BenchmarkLaunchBesideAFlood(b *testing.B) {
	floodtest.Benchmark(b, time.Second/2, func(t *testing.T) floodtest.Result {
		return measureFlood(t, "", func(w *world) floodtest.Scene {
			return floodtest.Scene{
				Flood: w.launching(w.Blue), Neighbour: w.launching(w.Green), Size: 2000,
				Probes: []time.Duration{0, 3 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 200 * time.Second},
			}
		})
	})
}

func TestAFloodDelaysOnlyItself(t *testing.T) {
	// The small buckets let a small flood spend them.
	const settings = `apiBudget:
  buckets:
    EC2.LaunchedInstances: {size: 30, refill: 2}
    EC2.DescribeInstances: {size: 10, refill: 0.1}
    EC2.CreateLaunchTemplate: {size: 10, refill: 1}`
	probes := []time.Duration{0, 3 * time.Second, 6 * time.Second}
	withOwnClass := func(w *world, provider providers.Provider) floodtest.Work {
		return func(ctx context.Context, name string) error {
			class := w.class(fields{"tags": fields{"name": name}})
			class.Name, class.UID = name, name
			_, err := provider.Create(ctx, claim(name, class, ofType("m5.large")))
			return err
		}
	}
	gettingUnknown := func(provider providers.Provider, region string) floodtest.Work {
		return func(ctx context.Context, name string) error {
			id := fmt.Sprintf("aws:///%sa/i-%017x", region, crc32.ChecksumIEEE([]byte(name)))
			if _, err := provider.Get(ctx, ref(id)); providers.ReasonOf(err) != providers.InstanceNotFound {
				return fmt.Errorf("%s is not reported missing: %w", id, err)
			}
			return nil
		}
	}
	for name, sceneIn := range map[string]func(w *world) floodtest.Scene{
		"of launches": func(w *world) floodtest.Scene {
			return floodtest.Scene{Flood: w.launching(w.Blue), Neighbour: w.launching(w.Green), Size: 80, Probes: probes}
		},
		"of NodeClasses": func(w *world) floodtest.Scene {
			return floodtest.Scene{Flood: withOwnClass(w, w.Blue), Neighbour: withOwnClass(w, w.Green), Size: 25, Probes: probes}
		},
		"of unknown IDs": func(w *world) floodtest.Scene {
			return floodtest.Scene{Flood: gettingUnknown(w.Blue, w.Region()), Neighbour: gettingUnknown(w.Green, w.Region()), Size: 3000, Probes: probes[:1]}
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := measureFlood(t, settings, sceneIn)
			require.LessOrEqual(t, result.Worst, 2*result.Quiet)
			require.Positive(t, result.Served)
		})
	}
}

// byHost sends each request to the world that its endpoint names.
type byHost map[string]*world

func (b byHost) Do(request *http.Request) (*http.Response, error) {
	return b[request.URL.Host].Do(request)
}

func TestAHangingAccountLeavesAnotherUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken, sound := newSmallWorld(t), newSmallWorld(t)
		broken.URL, sound.URL = "http://127.0.0.1:1", "http://127.0.0.1:2"
		cloud := aws.NewCloud(aws.CloudConfig{HTTPClient: byHost{"127.0.0.1:1": broken, "127.0.0.1:2": sound}})
		broken.serve(cloud, providers.AccountConfig{Name: "broken"}, "")
		sound.serve(cloud, providers.AccountConfig{Name: "sound"}, "")
		launch := sound.launching(sound.Green)
		require.NoError(t, launch(t.Context(), "first"))

		changed := sound.Green.Changed()
		require.NoError(t, broken.launching(broken.Blue)(t.Context(), "first"))
		select {
		case <-changed:
			require.Fail(t, "another account's new catalog has woken this one's watchers")
		default:
		}
		broken.Intercept(func(call awssim.Call) { <-call.Closed })
		result := floodtest.Measure(t, floodtest.Scene{
			Flood: broken.launching(broken.Blue), Neighbour: launch, Size: 20, Probes: []time.Duration{0, 40 * time.Second},
		})
		require.Equal(t, floodtest.Result{Quiet: latency, Worst: latency}, result)
	})
}

func TestABadAPIBudgetIsRefused(t *testing.T) {
	for text, fault := range map[string]string{
		"{scale: 0}": "leave a fifth",
		"{buckets: {EC2.CreateFleets: {size: 1, refill: 1}}}": `there is no bucket "EC2.CreateFleets"`,
		"{buckets: {EC2.CreateFleet: {size: 100}}}":           "needs a refill",
		"{buckets: {EC2.CreateFleet: {refill: 1}}}":           "needs a size",
	} {
		_, err := aws.NewCloud(aws.CloudConfig{}).OpenAccount(providers.AccountConfig{
			Name: "test", Logger: zap.NewNop(), Settings: settingsOf(t, "region: us-west-2\napiBudget: "+text),
		})
		require.ErrorContains(t, err, fault)
	}
}
