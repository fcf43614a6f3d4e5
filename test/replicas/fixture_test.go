// Package replicas tests real server processes that share Leases on a real API server.
package replicas

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/trailer"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/kube"
	"sawmill.dev/sawmill/sim/kube/kubetest"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/classes"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const (
	patience = 3 * time.Minute

	onAWS   = "blue"
	onAzure = clouds.AzureCluster
)

// deployment is replicas with TLS, and an account on each cloud.
type deployment struct {
	*stack.Stack
	azure         *clouds.Clouds
	leases        *kube.Cluster
	leaseDuration time.Duration
	started       int
	replicas      []*replica
}

type replica struct {
	*process.Process
	// Client is a viewer's, and admin an admin's.
	*client.Client
	admin            *client.Client
	address, monitor string
}

func deploy(tb testing.TB, leaseDuration, awsWindow, latency time.Duration) *deployment {
	tb.Helper()
	d := &deployment{leaseDuration: leaseDuration, leases: kubetest.StartAPI(tb, "leases")}
	var err error
	d.azure, err = clouds.Start(tb.Context(), clouds.Config{Azure: azuresim.Config{OperationTime: 10 * time.Minute, Latency: latency}})
	require.NoError(tb, err)
	tb.Cleanup(d.azure.Stop)
	d.Stack = stacktest.Start(tb, stack.Config{
		AWS: awssim.Config{VisibilityLag: time.Second, Latency: latency},
		BeforeServer: func(_ *awssim.Cloud, config *clouds.ServerConfig) error {
			config.Accounts, config.Clusters = config.Accounts[:1], config.Clusters[:len(clouds.Clusters())]
			config.Accounts[0].AWS.ConsistencyWindow = awsWindow
			d.azure.AddAzure(config)
			// Limits must not slow a takeover.
			for i := range config.Clusters {
				config.Clusters[i].More = clouds.Settings{"limits": clouds.Settings{"machines": 10_000}}
			}
			return nil
		},
	})
	d.Server.Stop()
	tb.Cleanup(func() {
		for _, r := range d.replicas {
			r.Kill()
		}
	})
	return d
}

// fill starts replicas until there are two.
func (d *deployment) fill(tb testing.TB) {
	tb.Helper()
	d.replicas = slices.DeleteFunc(d.replicas, (*replica).ended)
	for len(d.replicas) < 2 {
		d.started++
		r := &replica{address: stacktest.ReservePort(tb).Addr, monitor: stacktest.ReservePort(tb).Addr}
		var err error
		r.Process, err = programs.Start(process.Config{
			Path: stacktest.Path(tb, programs.Server), LogFile: filepath.Join(d.Dir, fmt.Sprintf("replica-%d.log", d.started)),
			Args: []string{
				"serve", "--config", d.ConfigFile, "--listen", r.address, "--metrics-listen", r.monitor, "--advertise-address", r.address,
				"--lease-namespace", "default", "--kubeconfig", d.leases.Kubeconfig, "--lease-duration", d.leaseDuration.String(),
			},
		})
		require.NoError(tb, err)
		d.replicas = append(d.replicas, r)
		r.Client, r.admin = dial(tb, r.address, d.Viewer), dial(tb, r.address, d.Admin)
		stacktest.Await(tb, d.Stack, r.answers("/readyz"))
	}
}

func dial(tb testing.TB, address string, credentials client.Credentials) *client.Client {
	tb.Helper()
	c, err := client.Dial(client.Config{Address: address, Credentials: credentials})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = c.Close() })
	return c
}

func (r *replica) ended() bool {
	select {
	case <-r.Done():
		return true
	default:
		return false
	}
}

func (r *replica) answers(path string) process.Probe {
	return process.AnswersOK(http.DefaultClient, "http://"+r.monitor+path)
}

// spread waits until each replica owns one account, and returns the one that serves a cluster, and the other.
func (d *deployment) spread(tb testing.TB, cluster string) (owner, other *replica) {
	tb.Helper()
	d.fill(tb)
	owners := map[string]string{}
	stacktest.Await(tb, d.Stack, func(ctx context.Context) error {
		listed, err := d.replicas[0].Fleet().ListClusters(ctx, &pb.ListClustersRequest{})
		if err != nil {
			return err
		}
		for _, one := range listed.GetClusters() {
			if owners[one.GetName()] = one.GetOwner(); one.GetFault() != nil || one.GetOwner() == "" {
				return fmt.Errorf("a cluster is not served: %v", one)
			}
		}
		if owners[onAWS] == owners[onAzure] {
			return fmt.Errorf("one replica owns both accounts: %v", owners)
		}
		return nil
	})
	if owner, other = d.replicas[0], d.replicas[1]; owners[cluster] == other.address {
		return other, owner
	}
	return owner, other
}

// launch repeats a new claim's Create through passing errors, as a shim does, and returns its provider ID.
func (r *replica) launch(ctx context.Context, cluster, name string, createdAt time.Time) (string, error) {
	request := pb.CreateRequest{Cluster: cluster, NodeClaim: &pb.NodeClaim{Name: name, Uid: name}, NodeClass: classes.AKS(cluster)}
	if cluster == onAWS {
		request.NodeClass = classes.EC2(cluster)
		request.NodeClaim.Requirements = []*pb.Requirement{{Key: "node.kubernetes.io/instance-type", Operator: "In", Values: []string{"m5.large"}}}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for first := true; ; {
		if request.NodeClaim.FirstAttempt, request.NodeClaim.Age = first, nil; first {
			request.NodeClaim.Age = durationpb.New(time.Since(createdAt))
		}
		var trailers metadata.MD
		created, err := r.admin.Provisioning().Create(ctx, &request, grpc.Trailer(&trailers))
		first = first && len(trailers.Get(trailer.Unserved)) > 0
		if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NO_OWNER {
			return created.GetInstance().GetProviderId(), err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
