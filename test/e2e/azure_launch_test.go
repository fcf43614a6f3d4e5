package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// The sizes are of families that no other test uses, since a shortage covers a family's larger sizes.
func aLateFailureIsReplaced(f azureFixture) {
	const cheap, dear = "Standard_F2s_v2", "Standard_E2s_v5"
	pool := f.name("late")
	defer f.Azure.FailLaunch(azuresim.LaunchFault{Pool: azuresim.Pool{Size: cheap}, Late: true, LeaveDisk: true})()
	f.applyPool(pool, classSpec{}, "["+cheap+", "+dear+"]")
	f.applyPodsWith(pool, 1, "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "+
		"[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [eastus-1]}]}]}}}")

	doomed := f.awaitClaims(pool, 1).Claims[0]
	f.requireOnPath(&doomed)
	failedAt := f.vmOf(doomed.Status.ProviderID).Created.Add(operationTime)
	f.await(func(ctx context.Context) error {
		err := f.cluster.Client.Get(ctx, client.ObjectKeyFromObject(&doomed), &doomed)
		if err == nil && doomed.DeletionTimestamp == nil {
			return errors.New("the failed launch's claim has not been deleted")
		}
		return client.IgnoreNotFound(err)
	})
	deletedAfter := time.Since(failedAt)
	f.awaitGone(&doomed)
	f.t.Logf("After Azure's failure the claim was deleted in %.1f s, and gone in %.1f s.", deletedAfter.Seconds(), time.Since(failedAt).Seconds())

	require.Equal(f.t, dear, f.awaitPods(pool, 1).Nodes[0].Labels[corev1.LabelInstanceTypeStable])
	f.awaitNothingLeftOf(&doomed)
	f.requireLaunches(pool, 2) // The size that failed is not tried again.
	waited := stacktest.Ctl(f.t, f.Stack, "--cluster", "teal", "promises", "wait", doomed.Name)
	require.Equal(f.t, 1, waited.Status, waited.Stderr)
	require.Contains(f.t, waited.Stdout, "INSUFFICIENT_CAPACITY")
	require.Contains(f.t, waited.Stderr, azuresim.ZonalAllocationFailed)
	f.removePool(pool)
}

func aZonelessVolumeGetsAZonelessVM(f azureFixture) {
	pool := f.name("zoneless")
	f.applyPool(pool, classSpec{}, "["+smallSize+"]")
	f.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disk.csi.azure.com, volumeHandle: %[1]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.disk.csi.azure.com/zone, operator: In, values: [""]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[1]s}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: "", volumeName: %[1]s}
`, pool)
	f.await(func(ctx context.Context) error {
		var volume corev1.PersistentVolumeClaim
		err := f.cluster.Client.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: pool}, &volume)
		if err == nil && volume.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("the volume is %s", volume.Status.Phase)
		}
		return err
	})
	f.applyPodsWith(pool, 1, "volumes: [{name: data, persistentVolumeClaim: {claimName: "+pool+"}}]")

	claim := f.awaitPods(pool, 1).Claims[0]
	f.requireOnPath(&claim)
	require.Equal(f.t, azuresim.NoZone, f.vmOf(claim.Status.ProviderID).Zone)
	f.removePool(pool)
}

// vmsOf returns every VM that the cloud ever accepted for a NodePool, in order.
func (f azureFixture) vmsOf(pool string) []azuresim.Instance {
	return slices.DeleteFunc(f.Azure.AllInstances(), func(vm azuresim.Instance) bool { return vm.Tags["karpenter.sh_nodepool"] != pool })
}

// requireLaunches checks how many VMs a NodePool ever had. A failure tells which of Karpenter's
// controllers made each claim, and why each went.
func (f azureFixture) requireLaunches(pool string, want int) {
	f.t.Helper()
	vms := f.vmsOf(pool)
	if len(vms) == want {
		return
	}
	var story strings.Builder
	for _, vm := range vms {
		fmt.Fprintf(&story, "%s (%s, %s) was made at %s and is %s\n", vm.Name, vm.Size, vm.ImageID, vm.Created.Format(time.RFC3339Nano), vm.State)
	}
	logged, err := os.ReadFile(f.cluster.Shim.LogFile())
	require.NoError(f.t, err)
	for line := range strings.Lines(string(logged)) {
		if strings.Contains(line, pool+"-") {
			story.WriteString(line)
		}
	}
	require.FailNow(f.t, fmt.Sprintf("%s had %d VMs; want %d", pool, len(vms), want), story.String())
}

func (f azureFixture) vmOf(providerID string) azuresim.Instance {
	f.t.Helper()
	all := f.Azure.AllInstances()
	at := slices.IndexFunc(all, func(vm azuresim.Instance) bool { return vm.ProviderID == providerID })
	require.GreaterOrEqual(f.t, at, 0, "the cloud never had %s", providerID)
	return all[at]
}

// awaitNothingLeftOf waits until no resource bears a claim's name.
func (f azureFixture) awaitNothingLeftOf(claim *karpv1.NodeClaim) {
	f.t.Helper()
	f.await(func(context.Context) error {
		for _, id := range f.Azure.Resources() {
			if strings.Contains(id, claim.Name) {
				return fmt.Errorf("%s is left", id)
			}
		}
		return nil
	})
}
