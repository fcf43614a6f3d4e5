package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/clouds"
)

const (
	readers      = 32
	readMachines = 200
	readTurns    = 5
)

func readsWork(s sizes) string {
	return fmt.Sprintf("%d callers on one connection read %d machines, for %s a method", readers, readMachines, s.readsWindow)
}

func measureReads(ctx context.Context, t trial) (outcome, error) {
	p := plan{side: sawmill, clusters: 1, limits: clouds.Settings{"requestsPerSecond": 1_000_000}}
	// So that no timer's refresh is taken for a read's.
	p.account = clouds.Settings{"refreshInterval": "10m"}
	return inWorld(ctx, t, p, func(w *world) (outcome, error) { return loadReads(ctx, w) })
}

func loadReads(ctx context.Context, w *world) (o outcome, _ error) {
	tenants, err := w.seed(ctx, readMachines)
	if err != nil {
		return o, err
	}
	// A new server lists its machines again when its consistency window ends, which must be before the count.
	const window = time.Second
	if err := w.Reconfigure(func(config *clouds.ServerConfig) { config.Accounts[0].AWS.ConsistencyWindow = window }); err != nil {
		return o, err
	}
	if err := errors.Join(w.Server.Start(ctx), sleep(ctx, window)); err != nil {
		return o, err
	}
	t := tenants[0]
	conn, asShim, err := w.dialAsShim(ctx, t.Cluster())
	if err != nil {
		return o, err
	}
	defer conn.Close()
	health, api := grpc_health_v1.NewHealthClient(conn), sawmillv1.NewProvisioningServiceClient(conn)
	methods := []struct {
		name string
		call func(machine int) error
	}{
		{"the health check", func(int) error { return errorOf(health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})) }},
		{"Get", func(n int) error { return errorOf(api.Get(asShim, t.getRequest(n))) }},
		{"IsDrifted", func(n int) error { return checkDrift(asShim, api, t.driftRequest(n)) }},
	}
	if err := t.listAll(ctx, t.Client); err != nil {
		return o, err
	}
	for _, method := range methods {
		if _, _, err := w.throughput(w.readsWindow/2, method.call); err != nil {
			return o, err
		}
	}
	defer w.startProfiles(ctx)()
	before := w.AWS.Calls()
	// The methods take turns, so that a change in the machine's speed falls on all alike.
	rates, costs := make([][]float64, len(methods)), make([][]float64, len(methods))
	for range readTurns {
		for i, method := range methods {
			rate, cpu, err := w.throughput(w.readsWindow/readTurns, method.call)
			if err != nil {
				return o, err
			}
			rates[i], costs[i] = append(rates[i], rate), append(costs[i], cpu)
		}
	}
	for i, method := range methods {
		o.note(method.name+": the server's CPU time for a call, µs", 1e6*median(costs[i]))
		if i > 0 {
			f := amount("throughput of "+method.name, "calls/s", median(rates[i]), 0.5).over(methods[0].name, median(rates[0]))
			f.Bound = atLeast
			o.figures = append(o.figures, f)
		}
	}
	made := calls(w.AWS.Calls()).since(before)
	o.figures = append(o.figures, amount("cloud calls", "calls", made.total(), 0))
	o.noteCalls(string(sawmill), made, 1)
	return o, nil
}

func errorOf[T any](_ T, err error) error { return err }

// checkDrift fails on drift, since finding a difference skips the later comparisons.
func checkDrift(ctx context.Context, api sawmillv1.ProvisioningServiceClient, request *sawmillv1.IsDriftedRequest) error {
	answer, err := api.IsDrifted(ctx, request)
	if reason := answer.GetReason(); reason != "" {
		return fmt.Errorf("%s has drifted: %s", request.GetNodeClaim().GetProviderId(), reason)
	}
	return err
}

// dialAsShim returns a bare connection, and a context with the cluster's token. A health check needs none.
func (w *world) dialAsShim(ctx context.Context, cluster string) (*grpc.ClientConn, context.Context, error) {
	token, err := os.ReadFile(w.tokenFile(cluster))
	if err != nil {
		return nil, nil, err
	}
	transport, err := credentials.NewClientTLSFromFile(w.Admin.CAFile, "")
	if err != nil {
		return nil, nil, err
	}
	conn, err := grpc.NewClient(w.Address, grpc.WithTransportCredentials(transport), grpc.WithNoProxy())
	return conn, metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+string(token)), err
}

// throughput returns the calls a second, and the server's CPU seconds for each.
func (w *world) throughput(window time.Duration, call func(machine int) error) (rate, cpu float64, _ error) {
	before, err := w.cpuSeconds()
	if err != nil {
		return 0, 0, err
	}
	var made atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range readers {
		group.Go(func() error {
			for {
				if err := call(int(made.Add(1))); err != nil || time.Since(start) > window {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return 0, 0, err
	}
	count := float64(made.Load())
	rate = count / time.Since(start).Seconds()
	after, err := w.cpuSeconds()
	return rate, (after - before) / count, err
}
