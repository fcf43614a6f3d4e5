package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/sleep"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	longestLife = 12 * time.Second
	// launchTimeout stands for the five minutes after which Karpenter gives a claim up.
	launchTimeout = 2 * time.Minute
)

// claim is one NodeClaim's life.
type claim struct {
	cluster *cluster
	random  *rand.Rand
	name    string

	mu    sync.Mutex
	facts claimRecord
}

func (c *cluster) newClaim(random *rand.Rand) *claim {
	uid := fmt.Sprintf("%016x", random.Uint64())
	made := &claim{cluster: c, random: random, name: "chaos-" + uid[:10], facts: claimRecord{cluster: c.name, uid: uid, made: time.Now()}}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Standalone claims reuse their names, and on Azure their provider IDs with them.
	if last := len(c.freeNames) - 1; made.happens(10) && last >= 0 {
		made.name, c.freeNames = c.freeNames[last], c.freeNames[:last]
	}
	c.live[uid] = made
	c.history.add(made)
	return made
}

func (c *claim) happens(percent int) bool { return c.random.IntN(100) < percent }

func (c *claim) record() claimRecord {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.facts
}

func (c *claim) edit(change func(*claimRecord)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.facts)
}

func (c *claim) end(why ending) {
	c.edit(func(r *claimRecord) {
		if r.ending == "" {
			r.ending, r.ended = why, time.Now()
		}
	})
}

// fail ends the claim, unless the news is of a machine that it does not have.
func (c *claim) fail(providerID, message string) {
	if record := c.record(); record.ending == "" && cmp.Or(record.providerID, providerID) == providerID {
		c.edit(func(r *claimRecord) { r.failedID, r.failure = providerID, message })
		c.end(launchFailed)
	}
}

func (c *claim) live(ctx context.Context) {
	if id := c.launch(ctx); id != "" {
		c.edit(func(r *claimRecord) { r.providerID, r.answered = id, time.Now() })
		c.run(ctx)
		c.deleteMachine(ctx)
	}
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.edit(func(r *claimRecord) { r.removed = ctx.Err() == nil })
	delete(c.cluster.live, c.record().uid)
	c.cluster.freeNames = append(c.cluster.freeNames, c.name)
}

// launch returns the machine that the claim records, if it lives to record one.
func (c *claim) launch(ctx context.Context) string {
	patience, why := launchTimeout, timedOut
	if c.happens(5) {
		patience, why = upTo(c.random, 300*time.Millisecond), abandoned
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var repeats sync.WaitGroup
	defer repeats.Wait()
	loseReply, repeat := c.happens(10), c.happens(5)
	for first := true; c.record().ending == ""; first = false {
		if repeat && !first {
			c.cluster.history.count(repeatedRequests)
			repeats.Go(func() { _, _ = c.create(ctx, false) }) // Nobody hears its answer.
		}
		id, err := c.create(ctx, first)
		switch {
		case err == nil && (loseReply || repeat) && first:
			c.cluster.history.count(lostReplies)
			_ = sleep.For(ctx, upTo(c.random, 2*consistencyWindow))
		case err == nil:
			return id
		case client.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_INSUFFICIENT_CAPACITY:
			c.end(noCapacity)
		case sleep.For(ctx, retryPause) != nil:
			c.edit(func(r *claimRecord) { r.failure = err.Error() })
			c.end(why)
		}
	}
	return ""
}

// create states an age on the first attempt only, and says that it is the first, as the shim does.
func (c *claim) create(ctx context.Context, first bool) (string, error) {
	message := c.message()
	if first {
		message.Age, message.FirstAttempt = durationpb.New(time.Since(c.record().made)), true
	}
	created, err := call(ctx, c.cluster, sawmillv1.ProvisioningServiceClient.Create,
		&sawmillv1.CreateRequest{Cluster: c.cluster.name, NodeClaim: message, NodeClass: c.cluster.class})
	return created.GetInstance().GetProviderId(), err
}

func (c *claim) message() *sawmillv1.NodeClaim {
	record := c.record()
	return &sawmillv1.NodeClaim{
		Name: c.name, Uid: record.uid, ProviderId: record.providerID, Managed: true, Labels: map[string]string{"karpenter.sh/nodepool": "default"},
		Requirements: []*sawmillv1.Requirement{
			{Key: "node.kubernetes.io/instance-type", Operator: "In", Values: c.cluster.account.instanceTypes()},
			{Key: "karpenter.sh/capacity-type", Operator: "In", Values: []string{"spot", "on-demand"}},
		},
	}
}

// run asks after the machine until the claim ends. Half the nodes register.
func (c *claim) run(ctx context.Context) {
	record, registering := c.record(), c.happens(50)
	for end := time.Now().Add(upTo(c.random, longestLife)); time.Now().Before(end) && c.record().ending == "" && ctx.Err() == nil; {
		asked := time.Now()
		_, err := call(ctx, c.cluster, sawmillv1.ProvisioningServiceClient.Get,
			&sawmillv1.GetRequest{Cluster: c.cluster.name, ProviderId: record.providerID, ClaimUid: record.uid})
		if c.isGone("Get", asked, err) {
			c.end(machineLost)
		}
		if sleep.For(ctx, upTo(c.random, 3*time.Second)) == nil && registering {
			_, err := call(ctx, c.cluster, sawmillv1.ProvisioningServiceClient.UpdateInstance, &sawmillv1.UpdateInstanceRequest{
				Cluster: c.cluster.name, NodeClaim: c.message(), NodeClass: c.cluster.class, Node: &sawmillv1.Node{Name: c.name},
			})
			registering = err != nil
		}
	}
	c.end(deleted)
}

// deleteMachine repeats Delete until the answer is "not found".
func (c *claim) deleteMachine(ctx context.Context) {
	for record := c.record(); ; {
		asked := time.Now()
		_, err := call(ctx, c.cluster, sawmillv1.ProvisioningServiceClient.Delete,
			&sawmillv1.DeleteRequest{Cluster: c.cluster.name, ProviderId: record.providerID, ClaimUid: record.uid})
		if c.isGone("Delete", asked, err) || sleep.For(ctx, time.Second) != nil {
			return
		}
	}
}

func (c *claim) isGone(method string, asked time.Time, err error) bool {
	if client.ReasonOf(err) != sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND {
		return false
	}
	record := c.record()
	c.cluster.history.denied(denial{method: method, claimUID: record.uid, providerID: record.providerID, asked: asked})
	return true
}
