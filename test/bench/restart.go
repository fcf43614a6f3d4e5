package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/process"
)

const (
	largestPage = 1000
	// listenPoll is short because a client's own backoff would be measured too.
	listenPoll = 2 * time.Millisecond
)

func restartWork(s sizes) string {
	return fmt.Sprintf("%d machines in %d clusters", s.clusters*s.restartMachines, s.clusters)
}

func measureRestart(ctx context.Context, t trial) (outcome, error) {
	return inWorld(ctx, t, plan{side: sawmill, clusters: t.clusters}, func(w *world) (outcome, error) { return timeRestart(ctx, w) })
}

func timeRestart(ctx context.Context, w *world) (o outcome, _ error) {
	tenants, err := w.seed(ctx, w.restartMachines)
	if err != nil {
		return o, err
	}
	var paging []float64
	for range 3 {
		seconds, err := w.timePaging(ctx, w.clusters*w.restartMachines)
		if err != nil {
			return o, err
		}
		paging = append(paging, seconds)
	}

	before, start := w.AWS.Calls(), time.Now()
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Server.Start(starting) })
	for process.Listening(w.Address)(starting) != nil {
		if err := sleep(starting, listenPoll); err != nil {
			return o, errors.Join(err, group.Wait())
		}
	}
	listening := time.Since(start)
	stopProfiles := w.startProfiles(ctx)
	defer stopProfiles()
	var listing errgroup.Group
	for _, t := range tenants {
		listing.Go(func() error {
			fresh, err := w.dialWithToken(t.Cluster())
			if err != nil {
				return err
			}
			defer fresh.Close()
			return t.listAll(starting, fresh)
		})
	}
	err = listing.Wait()
	complete, made := time.Since(start), calls(w.AWS.Calls()).since(before)
	o.figures = []figure{amount("time until every List is complete", "s", complete.Seconds(), 1.2).over("paging with the SDK", median(paging))}
	o.note("time until it listens, s", listening.Seconds())
	o.noteCalls(string(sawmill), made, 1)
	return o, errors.Join(err, group.Wait())
}

// timePaging reads every machine with the SDK, in the largest pages, and keeps nothing.
func (w *world) timePaging(ctx context.Context, machines int) (seconds float64, _ error) {
	api := ec2.New(ec2.Options{
		Region: w.AWS.Region(), BaseEndpoint: &w.CloudURL,
		Credentials: credentials.NewStaticCredentialsProvider(awssim.AccessKeyID, awssim.SecretAccessKey, ""),
	})
	pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{
		MaxResults: aws.Int32(largestPage), Filters: []types.Filter{{Name: aws.String("tag-key"), Values: []string{"karpenter.k8s.aws/ec2nodeclass"}}},
	})
	start, found := time.Now(), 0
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, err
		}
		for _, reservation := range page.Reservations {
			found += len(reservation.Instances)
		}
	}
	if found != machines {
		return 0, fmt.Errorf("the cloud lists %d machines, not %d", found, machines)
	}
	return time.Since(start).Seconds(), nil
}
