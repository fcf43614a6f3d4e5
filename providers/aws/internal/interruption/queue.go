package interruption

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/internal/events"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const (
	// SQS's limits for one ReceiveMessage.
	maxMessages    = 10
	longestPollSec = 20
	// redeliverySec is how soon a message that nobody has acted on comes again, to this process or the next.
	redeliverySec = 20
	failurePause  = 5 * time.Second
	maxHandlers   = 1000
	// recheckTimeout is the longest that news of a known instance waits for DescribeInstances,
	// which fails in the outages that cause warnings.
	recheckTimeout = 2 * time.Second
)

// queue reads the account's interruption queue. A message stays in it until every cluster that
// it concerns has acted on it, or its instances are gone.
type queue struct {
	Config
	url string
	// handlers run beside the polls, so that a slow message holds up no other, and their lookups share calls.
	handlers errgroup.Group
}

func (q *queue) run(ctx context.Context) {
	ctx = origin.Own(ctx, "the interruption message is handled")
	q.handlers.SetLimit(maxHandlers)
	defer func() { _ = q.handlers.Wait() }()
	for ctx.Err() == nil {
		if err := q.poll(ctx); err != nil && ctx.Err() == nil {
			q.Logger.Error("cannot read the interruption queue", zap.String("queue", q.Queue), zap.Error(err))
			_ = sleep.For(ctx, failurePause)
		}
	}
}

func (q *queue) poll(ctx context.Context) error {
	if err := q.locate(ctx); err != nil {
		return err
	}
	out, err := q.Clients.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:            &q.url,
		MaxNumberOfMessages: maxMessages,
		WaitTimeSeconds:     longestPollSec,
		VisibilityTimeout:   redeliverySec,
	})
	if err != nil {
		return err
	}
	for _, message := range out.Messages {
		q.handlers.Go(func() error {
			if err := q.handle(ctx, message); err != nil && ctx.Err() == nil {
				q.Logger.Warn("an interruption message will come again", zap.Stringp("message", message.MessageId), zap.Error(err))
			}
			return nil
		})
	}
	return nil
}

func (q *queue) locate(ctx context.Context) error {
	if q.url != "" {
		return nil
	}
	if strings.Contains(q.Queue, "://") {
		q.url = q.Queue
		return nil
	}
	out, err := q.Clients.SQS.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &q.Queue})
	if err == nil {
		q.url = aws.ToString(out.QueueUrl)
	}
	return err
}

func (q *queue) handle(ctx context.Context, message types.Message) error {
	// By then the message has come again.
	ctx, cancel := context.WithTimeout(ctx, redeliverySec*time.Second)
	defer cancel()
	said, err := parse(aws.ToString(message.Body))
	if err != nil {
		q.Logger.Warn("dropping a message that cannot be read", zap.Stringp("message", message.MessageId), zap.Error(err))
	}
	concerned, unsure, err := q.concerned(ctx, said)
	if err != nil {
		return err
	}
	eventID := func(about *instance.Instance) string { return aws.ToString(message.MessageId) + "/" + about.ID }
	settle := func(ctx context.Context) error {
		if unsure || slices.ContainsFunc(concerned, func(about *instance.Instance) bool {
			return !about.Gone() && !q.Board.Acknowledged(about.Cluster, eventID(about))
		}) {
			return nil
		}
		_, err := q.Clients.SQS.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: message.ReceiptHandle})
		return err
	}
	for _, about := range concerned {
		// First, so that the node's replacement avoids the pool.
		q.recordShortage(said, about)
		// The claim of an instance that is gone is deleted too, though its message need not wait for that.
		q.Board.Post(about.Cluster, events.Notice{Settle: settle, Event: providers.Event{
			ID: eventID(about), ProviderID: about.ProviderID(), Action: said.action, Reason: said.reason, Message: said.message,
		}})
	}
	return settle(ctx)
}

// concerned returns the served clusters' instances that a message is news about. unsure means that
// EC2 does not show one of them, and may only be late.
func (q *queue) concerned(ctx context.Context, said news) (concerned []*instance.Instance, unsure bool, err error) {
	recheckBy := time.Now().Add(recheckTimeout)
	for _, id := range said.instanceIDs {
		if !instance.IsID(id) {
			continue
		}
		if known, ok := q.Instances.Peek(id); ok && known.Deleted {
			continue
		}
		askedAt := time.Now()
		about, exists, err := q.look(ctx, id, recheckBy)
		if err != nil {
			return nil, false, fmt.Errorf("looking up %s: %w", id, err)
		}
		if !exists {
			unsure = unsure || askedAt.Before(q.Instances.TakenOver().Add(q.Instances.Window()))
		} else if q.Serves(about.Cluster) {
			concerned = append(concerned, about)
		}
	}
	return concerned, unsure, nil
}

// look asks EC2 for an instance, and makes do with a known one's record if it has no answer by recheckBy.
func (q *queue) look(ctx context.Context, id string, recheckBy time.Time) (*instance.Instance, bool, error) {
	known, ok := q.Instances.Peek(id)
	if !ok {
		return q.Instances.Look(ctx, id)
	}
	ctx, cancel := context.WithDeadline(ctx, recheckBy)
	defer cancel()
	if about, exists, err := q.Instances.Look(ctx, id); err == nil {
		return about, exists, nil
	}
	return known, true, nil
}

func (q *queue) recordShortage(said news, about *instance.Instance) {
	if said.reason == reasonSpot || said.reason == reasonReservation {
		q.Shortages.Record(map[capacity.Pool]string{{
			InstanceType: about.Type, ZoneID: about.ZoneID, CapacityType: about.CapacityType, ReservationID: about.Reservation.ID,
		}: said.reason})
	}
}
