package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// azurePath is a way to make nodes on Azure. Its value starts the names of its tests' objects.
type azurePath string

const (
	plainVMs    azurePath = "vm"
	aksMachines azurePath = "machine"
)

const (
	smallSize         = "Standard_D2s_v5"
	operationTime     = 2 * time.Second
	machineAnnotation = "karpenter.azure.com/aks-machine-resource-id"
)

// azureFixture is one test's view of the cluster teal, while the server makes its nodes one way.
type azureFixture struct {
	fixture
	path azurePath
}

// Launches and drift take turns: with a replacement, Karpenter also launches nodes for whatever pods are pending.
func TestAzure(t *testing.T) {
	s := stacktest.Start(t, stack.Config{
		Clusters: []string{clouds.AzureCluster}, FromCharts: true, Shim: stack.ShimConfig{Stopped: true},
		// A server that is starved of CPU for a Lease's duration starts its account anew, and tries a size that has failed again.
		ServerArgs: []string{"--log-level=debug", "--lease-duration=2m"},
		Azure:      azuresim.Config{OperationTime: operationTime, DeletionTime: time.Second, GraphLag: time.Second},
	})
	for _, path := range []azurePath{plainVMs, aksMachines} {
		t.Run(string(path), func(t *testing.T) {
			f := azureFixture{fixture{Stack: s, t: t, cluster: s.Clusters[clouds.AzureCluster]}, path}
			f.whileStopped(f.cluster.Shim, func() {
				f.whileStopped(f.Server, f.configurePath)
				f.leaveUpstreamNodes()
			})
			f.together(azureTests{
				"examples": upstreamExamplesLaunchNodes, "late failure": aLateFailureIsReplaced, "no zone": aZonelessVolumeGetsAZonelessVM,
			})
			f.together(azureTests{"drift": eachChangeReplacesItsOwnNode})
			f.together(azureTests{"adoption": upstreamNodesWereAdopted})
			if path == plainVMs {
				f.together(azureTests{"identity": aNewKubeletIdentityDrifts, "token": theBootstrapTokenStayedSecret})
			} else {
				f.together(azureTests{"diagnostics": diagnosticsHoldOnAzure})
			}
		})
	}
}

func (f azureFixture) configurePath() {
	mode, more := "aksmachineapi", clouds.Settings(nil)
	if f.path == plainVMs {
		id, secret, _ := strings.Cut(f.Azure.Cluster(f.cluster.Name).BootstrapToken, ".")
		folder, err := f.MountSecret(f.t.Context(), "teal-bootstrap", map[string]string{"token-id": id, "token-secret": secret})
		require.NoError(f.t, err)
		mode, more = "aksscriptless", clouds.Settings{"bootstrapTokenFile": folder, "sshPublicKey": "ssh-rsa AAAA"}
	}
	require.NoError(f.t, f.Reconfigure(func(config *clouds.ServerConfig) {
		account, teal := &config.Accounts[len(config.Accounts)-1].Azure, &config.Clusters[len(config.Clusters)-1].Azure
		account.More = clouds.Settings{"refreshInterval": "2s"}
		teal.ProvisionMode, teal.More = mode, more
	}))
}

type azureTests map[string]func(azureFixture)

// together runs subtests at once, however few cores there are: they mostly wait.
func (f azureFixture) together(tests azureTests) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() {
			f.t.Run(name, func(t *testing.T) {
				own := f
				own.t = t
				test(own)
			})
		})
	}
	running.Wait()
}

func (f azureFixture) name(what string) string { return string(f.path) + "-" + what }

// applyPool applies a ready AKSNodeClass and a NodePool of one name. Its nodes are on-demand,
// of the sizes in a YAML list, and are never consolidated.
func (f azureFixture) applyPool(name string, spec classSpec, sizes string) {
	f.t.Helper()
	f.applyClass(name, spec, metav1.ConditionTrue)
	f.applyPoolOnly(name, sizes)
}

// requireOnPath checks that a claim's machine was made the way that the test is about.
func (f azureFixture) requireOnPath(claim *karpv1.NodeClaim) {
	f.t.Helper()
	require.Equal(f.t, f.path == aksMachines, claim.Annotations[machineAnnotation] != "", claim.Name)
}

// awaitClaims returns a NodePool's workload once it has so many claims, all with a machine.
func (f azureFixture) awaitClaims(pool string, count int) (workload stack.Workload) {
	f.t.Helper()
	f.await(func(ctx context.Context) (err error) {
		if workload, err = f.cluster.Workload(ctx, pool, pool); err != nil {
			return err
		}
		launched := 0
		for _, claim := range workload.Claims {
			if claim.Status.ProviderID != "" {
				launched++
			}
		}
		if launched != count {
			return fmt.Errorf("%s has %d launched claims; want %d", pool, launched, count)
		}
		return nil
	})
	return workload
}

// removePool starts the removal of a pool's pods and nodes, so that they disturb no later test.
func (f azureFixture) removePool(name string) {
	f.t.Helper()
	named := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
	require.NoError(f.t, f.cluster.Client.Delete(f.t.Context(), &appsv1.Deployment{ObjectMeta: named}))
	require.NoError(f.t, f.cluster.Client.Delete(f.t.Context(), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}
