package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/sleep"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	callTimeout = 4 * time.Second
	retryPause  = 300 * time.Millisecond
)

// cluster makes the calls that Karpenter and the shim make, and keeps its claims in memory.
type cluster struct {
	name    string
	account account
	class   *sawmillv1.NodeClass
	history *history
	// clients take turns, so that a claim's calls reach different replicas.
	clients []*client.Client
	calls   atomic.Uint32

	mu   sync.Mutex
	live map[string]*claim
	// freeNames were those of claims that are gone.
	freeNames []string
}

func newCluster(name string, a account, servers *replicas, record *history) (*cluster, error) {
	c := &cluster{name: name, account: a, class: a.nodeClass(name), history: record, live: map[string]*claim{}}
	for range 2 {
		dialled, err := client.Dial(client.Config{
			Address: "passthrough:///replicas", Cluster: name, DialOptions: []grpc.DialOption{grpc.WithContextDialer(servers.dial)},
		})
		if err != nil {
			return nil, err
		}
		c.clients = append(c.clients, dialled)
	}
	return c, nil
}

func (c *cluster) nextClient() *client.Client {
	return c.clients[int(c.calls.Add(1))%len(c.clients)]
}

type rpc[Request, Response any] func(sawmillv1.ProvisioningServiceClient, context.Context, Request, ...grpc.CallOption) (Response, error)

func call[Request, Response any](ctx context.Context, c *cluster, method rpc[Request, Response], request Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return method(c.nextClient().Provisioning(), ctx, request)
}

func (c *cluster) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for {
		resolved, err := call(ctx, c, sawmillv1.ProvisioningServiceClient.ResolveNodeClass, &sawmillv1.ResolveNodeClassRequest{Cluster: c.name, NodeClass: c.class})
		var ready *sawmillv1.Condition
		for _, condition := range resolved.GetConditions() {
			ready = condition // Ready comes last.
		}
		if ready.GetStatus() == "True" {
			return nil
		}
		if ready.GetStatus() == "False" || sleep.For(ctx, retryPause) != nil {
			return errors.Join(fmt.Errorf("the NodeClass of %s is not ready: %s", c.name, ready.GetMessage()), err)
		}
	}
}

// isBehind reports whether a claim has waited long for its machine.
func (c *cluster) isBehind() bool {
	const long = 25 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range c.live {
		if record := claim.record(); record.providerID == "" && time.Since(record.made) > long {
			return true
		}
	}
	return false
}

// releaseClass may fail: what it leaves shows as a leak.
func (c *cluster) releaseClass(ctx context.Context) {
	_, _ = call(ctx, c, sawmillv1.ProvisioningServiceClient.ReleaseNodeClass, &sawmillv1.ReleaseNodeClassRequest{Cluster: c.name, NodeClass: c.class})
}

// collectOrphans lists the machines first and the claims second, as the shim does.
func (c *cluster) collectOrphans(ctx context.Context) {
	for sleep.For(ctx, time.Second) == nil {
		began := time.Now()
		listing, cancel := context.WithTimeout(ctx, callTimeout)
		instances, err := c.nextClient().List(listing)
		cancel()
		if err != nil {
			continue
		}
		c.noteUnlisted(began, instances)
		var deletes sync.WaitGroup
		for _, orphan := range slices.DeleteFunc(instances, c.spares) {
			deletes.Go(func() {
				// The next round repeats one that fails.
				_, _ = call(ctx, c, sawmillv1.ProvisioningServiceClient.Delete, &sawmillv1.DeleteRequest{
					Cluster: c.name, ProviderId: orphan.GetProviderId(), ClaimUid: orphan.GetClaimUid(), Orphaned: true,
				})
			})
		}
		deletes.Wait()
	}
}

// spares reports whether the collector must leave a machine alone.
func (c *cluster) spares(instance *sawmillv1.Instance) bool {
	if !instance.GetCollectable() || instance.GetState() == sawmillv1.InstanceState_INSTANCE_STATE_TERMINATING {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range c.live {
		record := claim.record()
		switch {
		case record.providerID != "":
			if record.providerID == instance.GetProviderId() {
				return true
			}
		case instance.GetClaimUid() != "":
			if instance.GetClaimUid() == record.uid {
				return true
			}
		// The shim allows for skew here. This machine has one clock, which the clouds round to seconds.
		case instance.GetLaunchTime() == nil || record.made.Before(instance.GetLaunchTime().AsTime().Add(time.Second)):
			return true
		}
	}
	return false
}

func (c *cluster) noteUnlisted(began time.Time, instances []*sawmillv1.Instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range c.live {
		record := claim.record()
		listed := slices.ContainsFunc(instances, func(i *sawmillv1.Instance) bool { return i.GetProviderId() == record.providerID })
		if !listed && record.providerID != "" && record.answered.Before(began) {
			c.history.denied(denial{method: "List", claimUID: record.uid, providerID: record.providerID, asked: began})
		}
	}
}

// followEvents deletes the claims whose launches the server says have failed.
func (c *cluster) followEvents(ctx context.Context) {
	for sleep.For(ctx, retryPause) == nil {
		stream, err := c.nextClient().Provisioning().Watch(ctx, &sawmillv1.WatchRequest{Cluster: c.name, Events: true})
		for err == nil {
			var news *sawmillv1.WatchResponse
			if news, err = stream.Recv(); news.GetEvent() != nil {
				c.actOn(ctx, news.GetEvent())
			}
		}
	}
}

func (c *cluster) actOn(ctx context.Context, event *sawmillv1.InstanceEvent) {
	c.mu.Lock()
	claim := c.live[event.GetClaimUid()]
	c.mu.Unlock()
	if claim != nil && event.GetAction() == sawmillv1.InstanceAction_INSTANCE_ACTION_TERMINATE {
		claim.fail(event.GetProviderId(), event.GetMessage())
	}
	// The server repeats an event that is not acknowledged.
	_, _ = call(ctx, c, sawmillv1.ProvisioningServiceClient.AcknowledgeEvent, &sawmillv1.AcknowledgeEventRequest{Cluster: c.name, EventId: event.GetId()})
}

func (c *cluster) close() {
	for _, dialled := range c.clients {
		_ = dialled.Close() // It fails only when repeated.
	}
}
