// Package watch keeps one Watch stream open, and hands on what it brings.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/internal/notify"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = 3 * time.Second
	// steadyAfter is how long a stream must last for the retries to start over.
	steadyAfter = 10 * time.Second
	// settleTime gathers changes that come together into one reopening.
	settleTime = 50 * time.Millisecond
	// wedgedAfter is far longer than any message takes to handle.
	wedgedAfter = 2 * time.Minute
)

var (
	errInputsChanged = errors.New("the request is out of date")
	errBrokenDelta   = errors.New("a catalog update does not fit what is held; starting afresh")
)

// Config sets up a Follower.
type Config struct {
	Server      *sawmill.Client
	Classes     *nodeclass.Reader
	Catalogs    *catalog.Store
	ClusterInfo func() *sawmillv1.ClusterInfo
	// Inputs is notified when a NodeClass, its observed memory or the cluster info may have changed.
	Inputs *notify.Signal
	// Elected is closed once this process leads. Only then does it ask for events.
	Elected <-chan struct{}
	// OnEvent must not block.
	OnEvent func(*sawmillv1.InstanceEvent)
	// OnResume is called when a stream opens after an interruption, which may have lost events. It must not block.
	OnResume func()
}

// Follower runs the stream.
type Follower struct {
	config Config
	// afresh makes requests claim no versions, until a catalog has been applied again.
	afresh      bool
	interrupted bool
	busySince   atomic.Pointer[time.Time]
}

// New returns a Follower that has not started.
func New(config Config) *Follower { return &Follower{config: config} }

// NeedLeaderElection is false, so that a standby has its catalogs when it takes over.
func (*Follower) NeedLeaderElection() bool { return false }

// Healthy fails only when handling a message has hung. Waiting for the server is healthy.
func (f *Follower) Healthy() error {
	if since := f.busySince.Load(); since != nil && time.Since(*since) > wedgedAfter {
		return fmt.Errorf("a message of the Watch stream has been in hand since %s", since.Format(time.RFC3339))
	}
	return nil
}

// Start keeps a stream open until the context ends.
func (f *Follower) Start(ctx context.Context) error {
	retries := wait.Backoff{Duration: firstRetry, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: longestRetry}
	delay, reported := retries.DelayFunc(), ""
	for {
		opened := time.Now()
		err := f.follow(ctx)
		if errors.Is(err, errInputsChanged) {
			continue
		}
		f.interrupted = true
		steady := time.Since(opened) > steadyAfter
		if steady {
			delay, reported = retries.DelayFunc(), ""
		}
		// The server ends a stream when the token that opened it expires.
		expired := steady && sawmill.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_UNAUTHENTICATED
		if ctx.Err() == nil && !expired && err.Error() != reported {
			reported = err.Error()
			log.FromContext(ctx).Error(err, "watch interrupted; serving the last catalogs until it resumes")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay()):
		}
	}
}

// follow runs one stream, and returns why it ended.
func (f *Follower) follow(ctx context.Context) error {
	changed := f.config.Inputs.Changed()
	sent, err := f.read(ctx)
	if err != nil {
		return err
	}
	request, err := f.request(sent)
	if err != nil {
		return err
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher.Go(func() { cancel(f.awaitChange(ctx, sent, changed)) })

	stream, err := f.config.Server.Provisioning().Watch(ctx, request)
	if err == nil && f.interrupted {
		// A stream that was refused has no header, and Recv says why.
		if header, _ := stream.Header(); header != nil {
			f.interrupted = false
			f.config.OnResume()
		}
	}
	for err == nil {
		var response *sawmillv1.WatchResponse
		if response, err = stream.Recv(); err == nil {
			err = f.handle(ctx, response)
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (f *Follower) handle(ctx context.Context, response *sawmillv1.WatchResponse) error {
	f.busySince.Store(new(time.Now()))
	defer f.busySince.Store(nil)
	switch change := response.GetChange().(type) {
	case *sawmillv1.WatchResponse_Catalog:
		err := f.config.Catalogs.Apply(change.Catalog)
		if f.afresh = err != nil; f.afresh {
			return fmt.Errorf("%w: %w", errBrokenDelta, err)
		}
	case *sawmillv1.WatchResponse_Failure:
		failure := change.Failure
		log.FromContext(ctx).Info("the server has no current catalog for a NodeClass",
			failure.GetKind(), failure.GetName(), "reason", failure.GetReason(), "cause", failure.GetMessage())
		f.config.Catalogs.Fail(failure)
	case *sawmillv1.WatchResponse_Event:
		f.config.OnEvent(change.Event)
	case *sawmillv1.WatchResponse_Headroom:
		f.config.Catalogs.SetHeadroom(change.Headroom)
	}
	return nil
}

// inputs is what a request is made from.
type inputs struct {
	classes []classInput
	cluster *sawmillv1.ClusterInfo
	leader  bool
}

type classInput struct {
	nodeclass.Class
	memory []*sawmillv1.ObservedMemory
}

// equal ignores status and annotations, which the shim itself writes from the server's answers.
func (in inputs) equal(other inputs) bool {
	return in.cluster == other.cluster && in.leader == other.leader &&
		slices.EqualFunc(in.classes, other.classes, func(a, b classInput) bool {
			return a.Key() == b.Key() && a.UID == b.UID && a.Generation == b.Generation && slices.Equal(a.memory, b.memory)
		})
}

func (f *Follower) read(ctx context.Context) (inputs, error) {
	classes, err := f.config.Classes.List(ctx)
	if err != nil {
		return inputs{}, err
	}
	slices.SortFunc(classes, func(a, b nodeclass.Class) int {
		return cmp.Or(cmp.Compare(a.Kind.GetKind(), b.Kind.GetKind()), cmp.Compare(a.Name, b.Name))
	})
	in := inputs{cluster: f.config.ClusterInfo()}
	for _, class := range classes {
		in.classes = append(in.classes, classInput{Class: class, memory: f.config.Classes.Memory.Of(class.Key())})
	}
	select {
	case <-f.config.Elected:
		in.leader = true
	default:
	}
	return in, nil
}

func (f *Follower) request(in inputs) (*sawmillv1.WatchRequest, error) {
	messages := make([]*sawmillv1.NodeClass, len(in.classes))
	for i, class := range in.classes {
		var err error
		if messages[i], err = f.config.Classes.Message(class.Class); err != nil {
			return nil, err
		}
	}
	watched := f.config.Catalogs.Follow(messages)
	if f.afresh {
		for _, class := range watched {
			class.ShapesVersion, class.OfferingsVersion = "", ""
		}
	}
	return &sawmillv1.WatchRequest{
		Cluster: f.config.Server.Cluster(), NodeClasses: watched, ClusterInfo: in.cluster, Events: in.leader,
		Headroom: true, PriceChanges: true,
	}, nil
}

// awaitChange returns errInputsChanged once the inputs differ from those sent.
func (f *Follower) awaitChange(ctx context.Context, sent inputs, changed <-chan struct{}) error {
	elected := f.config.Elected
	if sent.leader {
		elected = nil
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-elected:
		case <-changed:
			time.Sleep(settleTime)
		}
		changed = f.config.Inputs.Changed()
		now, err := f.read(ctx)
		if err != nil {
			return err
		}
		if !now.equal(sent) || f.mended(sent, now) {
			return errInputsChanged
		}
		sent = now
	}
}

// mended says whether a class with no catalog has turned ready between two equal inputs. A new stream
// gets its catalog at once, where the open one would wait for the server's next poll.
func (f *Follower) mended(before, now inputs) bool {
	for i, class := range now.classes {
		if class.Ready().IsTrue() && !before.classes[i].Ready().IsTrue() && f.config.Catalogs.Failed(class.Key()) {
			return true
		}
	}
	return false
}
