package aws_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
	"sawmill.dev/sawmill/providers/conformance"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/awssim/awssimtest"
)

// latency is how long every simulated call takes.
const latency = 20 * time.Millisecond

// window is the default consistency window.
const window = time.Minute

const allowEverything = "allow: {everything: true}"

func TestMain(m *testing.M) {
	// The SDK must not read the developer's own AWS settings.
	for key, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "", "AWS_CA_BUNDLE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		if err := os.Setenv(key, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

type settings struct{ yamlfile.Document }

func (settings) Path(name string) string { return name }

func settingsOf(tb testing.TB, text string) providers.Settings {
	tb.Helper()
	documents, err := yamlfile.Parse("config.yaml", []byte(text))
	require.NoError(tb, err)
	return settings{documents[0]}
}

// world is a simulated account, and the process that now serves it.
type world struct {
	t testing.TB
	*awssimtest.Sim
	conformance.Process
	account providers.Account
	// inherits is given to the next process, and left is what the last one's Run returned.
	inherits, left string
	vacantSince    time.Time
	// extraSettings is added to the account's block.
	extraSettings string
	// blueSettings and greenSettings are the clusters' blocks. By default they may use everything.
	blueSettings, greenSettings string
	rewrite                     atomic.Pointer[func(answer string) string]
}

func newWorld(t *testing.T) *world {
	t.Helper()
	return newWorldSelling(t, awssimtest.FewTypes())
}

func newWorldSelling(t *testing.T, instanceTypes []string) *world {
	t.Helper()
	return &world{t: t, Sim: awssimtest.StartInProcess(t, awssim.Config{
		InstanceTypes: instanceTypes, Latency: latency, TerminationDelay: 20 * time.Second,
	})}
}

// inWorld runs a test on a fake clock, against a process that is past its first window.
func inWorld(t *testing.T, extraSettings string, test func(t *testing.T, w *world)) {
	t.Helper()
	inWorldSelling(t, awssimtest.FewTypes(), extraSettings, test)
}

func inWorldSelling(t *testing.T, instanceTypes []string, extraSettings string, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorldSelling(t, instanceTypes)
		w.extraSettings = extraSettings
		w.AddQueue(queue)
		w.Start()
		defer func() { w.Kill() }()
		time.Sleep(2 * window)
		test(t, w)
	})
}

func (w *world) Start() conformance.Process {
	w.Process = w.startOn(aws.NewCloud(aws.CloudConfig{HTTPClient: w}))
	return w.Process
}

// rewriteAnswers edits the simulator's answers, for habits of EC2 that it does not have.
func (w *world) rewriteAnswers(edit func(answer string) string) (cancel func()) {
	w.rewrite.Store(&edit)
	return func() { w.rewrite.Store(nil) }
}

func (w *world) Do(request *http.Request) (*http.Response, error) {
	response, err := w.AWSConfig().HTTPClient.Do(request)
	edit := w.rewrite.Load()
	if err != nil || edit == nil {
		return response, err
	}
	answer, err := io.ReadAll(response.Body)
	response.Body, response.ContentLength = io.NopCloser(strings.NewReader((*edit)(string(answer)))), -1
	return response, err
}

func (w *world) startOn(cloud providers.Cloud) conformance.Process {
	account, err := cloud.OpenAccount(providers.AccountConfig{Name: "test", Note: w.inherits, VacantSince: w.vacantSince, Logger: zap.NewNop(), Settings: settingsOf(w.t, fmt.Sprintf(
		"region: %s\nendpoint: %s\ncredentials: {accessKeyID: %s, secretAccessKey: %s}\n%s",
		w.Region(), w.URL, awssim.AccessKeyID, awssim.SecretAccessKey, w.extraSettings))})
	require.NoError(w.t, err)
	var process conformance.Process
	process.Blue, err = account.AddCluster("blue", settingsOf(w.t, cmp.Or(w.blueSettings, allowEverything)))
	require.NoError(w.t, err)
	process.Green, err = account.AddCluster("green", settingsOf(w.t, cmp.Or(w.greenSettings, allowEverything)))
	require.NoError(w.t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	w.account = account
	running.Go(func() { w.left = account.Run(ctx) })
	process.Kill = func() {
		cancel()
		running.Wait()
	}
	return process
}

func (w *world) restart() {
	w.Kill()
	w.Start()
}

// fields is JSON objects' members.
type fields = map[string]any

func (w *world) class(changes fields) providers.NodeClass {
	discovered := []fields{{"tags": fields{awssim.DiscoveryTag: "blue"}}}
	spec := fields{
		"role": "node", "amiSelectorTerms": []fields{{"alias": "al2023@latest"}},
		"subnetSelectorTerms": discovered, "securityGroupSelectorTerms": discovered,
	}
	maps.Copy(spec, changes)
	encoded, err := json.Marshal(spec)
	require.NoError(w.t, err)
	return providers.NodeClass{Kind: "EC2NodeClass", Name: "default", UID: "class-uid", Spec: encoded}
}

func in(key string, values ...string) providers.Requirement {
	return providers.Requirement{Key: key, Operator: providers.In, Values: values}
}

func ofType(names ...string) providers.Requirement { return in(providers.LabelInstanceType, names...) }

func ofCapacity(kinds ...string) providers.Requirement {
	return in(providers.LabelCapacityType, kinds...)
}

func claim(name string, class providers.NodeClass, requirements ...providers.Requirement) providers.Launch {
	return providers.Launch{Class: class, Claim: providers.NodeClaim{
		Name: name, UID: "uid-" + name, Labels: map[string]string{providers.LabelNodePool: "default"},
		CreatedAt: time.Now(), Managed: true, Requirements: requirements,
	}}
}

func claims(count int, class providers.NodeClass, requirements ...providers.Requirement) []providers.Launch {
	launches := make([]providers.Launch, count)
	for i := range launches {
		launches[i] = claim(fmt.Sprint("claim-", i), class, requirements...)
	}
	return launches
}

func (w *world) create(launch providers.Launch) providers.Instance {
	w.t.Helper()
	instance, err := w.Blue.Create(w.t.Context(), launch)
	require.NoError(w.t, err)
	return instance
}

// launched creates a machine, and returns its claim as Karpenter stores it.
func (w *world) launched(launch providers.Launch) providers.Launched {
	w.t.Helper()
	instance, stored := w.create(launch), launch.Claim
	stored.Labels, stored.Annotations = instance.Labels, instance.Annotations
	stored.ProviderID, stored.ImageID = instance.ProviderID, instance.ImageID
	return providers.Launched{Claim: stored, Class: launch.Class}
}

// startAll begins all the calls, and returns a function that waits for their results.
func (w *world) startAll(provider providers.Provider, launches []providers.Launch) func() ([]providers.Instance, []error) {
	instances, errs := make([]providers.Instance, len(launches)), make([]error, len(launches))
	var calls sync.WaitGroup
	for i, launch := range launches {
		calls.Go(func() { instances[i], errs[i] = provider.Create(w.t.Context(), launch) })
	}
	return func() ([]providers.Instance, []error) {
		calls.Wait()
		return instances, errs
	}
}

func (w *world) createAll(launches []providers.Launch) []providers.Instance {
	w.t.Helper()
	instances, errs := w.startAll(w.Blue, launches)()
	for _, err := range errs {
		require.NoError(w.t, err)
	}
	return instances
}

// startBatch makes launches share one fleet, by starting them behind a like launch that is under way.
func (w *world) startBatch(launches []providers.Launch) func() ([]providers.Instance, []error) {
	opener, opened := launches[0], make(chan struct{})
	opener.Claim.UID = "opener"
	var once sync.Once
	cancel := w.Intercept(func(call awssim.Call) {
		if call.Action == "CreateFleet" && call.Phase == awssim.Before {
			once.Do(func() {
				close(opened)
				time.Sleep(10 * time.Millisecond)
			})
		}
	})
	w.t.Cleanup(cancel)
	w.startAll(w.Blue, []providers.Launch{opener})
	<-opened
	return w.startAll(w.Blue, launches)
}

func (w *world) truth(providerID string) awssim.Instance {
	w.t.Helper()
	for _, instance := range w.AllInstances() {
		if instance.ProviderID == providerID {
			return instance
		}
	}
	require.FailNow(w.t, "the simulator has no "+providerID)
	return awssim.Instance{}
}

func idsOf(instances []providers.Instance) []string {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ProviderID
	}
	return ids
}

func ref(providerID string) providers.InstanceRef {
	return providers.InstanceRef{ProviderID: providerID}
}

func requireReason(t *testing.T, want providers.Reason, err error) {
	t.Helper()
	require.Equal(t, want, providers.ReasonOf(err), "%v", err)
}
