package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/stack"
)

const (
	// leastPerIdleHour is one listing for each of the server's refresh intervals.
	leastPerIdleHour = 60
	// launchTail is longer than the polls and tags that follow a launch's operation.
	launchTail = 15 * time.Second
)

// azureMode is a way to make AKS nodes.
type azureMode struct {
	name, provisionMode string
	launch, delete      leastCalls
}

// leastCalls is what the API demands for machines that come or go together.
type leastCalls struct{ each, shared float64 }

func (l leastCalls) per(machines int) float64 { return l.each + l.shared/float64(machines) }

// One listing shows the outcome for all.
var azureModes = []azureMode{
	// A PUT each. One request can delete them all.
	{"Machines", "aksmachineapi", leastCalls{1, 1}, leastCalls{0, 2}},
	// PUTs of the VM, which can carry its interface, and of two extensions. A DELETE each.
	{"VMs", "aksscriptless", leastCalls{3, 1}, leastCalls{1, 1}},
}

func azureWork(s sizes) string {
	return fmt.Sprintf("one cluster launches %d machines, rests for %s and deletes them; each operation takes %s", s.azureMachines, s.azureQuiet, s.azureOperation)
}

type azureCalls struct{ launching, idle, deleting calls }

func measureAzure(ctx context.Context, t trial) (o outcome, _ error) {
	counted := make([]azureCalls, len(azureModes))
	group, ctx := errgroup.WithContext(ctx)
	for i, mode := range azureModes {
		p := plan{side: sawmill, stack: stack.Config{
			WithAzure: true, Azure: azuresim.Config{OperationTime: t.azureOperation, DeletionTime: t.azureOperation},
		}}
		group.Go(func() (err error) {
			counted[i], err = inWorld(ctx, t.in(mode.name), p, func(w *world) (azureCalls, error) { return countARMCalls(ctx, w, mode) })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return o, err
	}
	add := func(metric string, made calls, per, least float64) {
		o.figures = append(o.figures, amount(metric, "calls", made.total()/per, least))
		o.noteCalls(metric, made, per)
	}
	for i, mode := range azureModes {
		add(mode.name+", ARM calls per launch", counted[i].launching, float64(t.azureMachines), mode.launch.per(t.azureMachines))
		add(mode.name+", ARM calls per delete", counted[i].deleting, float64(t.azureMachines), mode.delete.per(t.azureMachines))
		add(mode.name+", ARM calls per idle cluster-hour", counted[i].idle, t.azureQuiet.Hours(), leastPerIdleHour)
	}
	return o, nil
}

// useMode restarts the server in a provision mode, and with its default consistency window.
func (w *world) useMode(ctx context.Context, mode azureMode) error {
	facts, tokenFile := w.Azure.Cluster(clouds.AzureCluster), filepath.Join(w.dir, "bootstrap.token")
	w.Server.Stop()
	err := errors.Join(os.WriteFile(tokenFile, []byte(facts.BootstrapToken), 0o600), w.Reconfigure(func(config *clouds.ServerConfig) {
		config.Accounts = config.Accounts[1:]
		config.Accounts[0].Azure.ConsistencyWindow = serverDefault
		settings := &config.Clusters[0].Azure
		if settings.ProvisionMode = mode.provisionMode; mode.provisionMode == "aksscriptless" {
			settings.More = clouds.Settings{"bootstrapTokenFile": tokenFile, "clusterCABundle": string(facts.CA), "sshPublicKey": "ssh-rsa AAAA"}
		}
	}))
	if err != nil {
		return err
	}
	return w.Server.Start(ctx)
}

func countARMCalls(ctx context.Context, w *world, mode azureMode) (counted azureCalls, _ error) {
	if err := w.useMode(ctx, mode); err != nil {
		return counted, err
	}
	clusters, err := w.startClusters(ctx)
	if err != nil {
		return counted, err
	}
	launch := func(machines int) error {
		return errors.Join(errorOf(w.launch(ctx, clusters, machines)), sleep(ctx, w.azureOperation+launchTail))
	}
	if err := launch(1); err != nil { // It warms the caches, and its machine stays.
		return counted, err
	}
	defer w.startProfiles(ctx)()
	if counted.launching, err = w.armCallsOf(func() error { return launch(w.azureMachines) }); err != nil {
		return counted, err
	}
	if running := len(w.Azure.Instances()); running != w.azureMachines+1 {
		return counted, fmt.Errorf("%d VMs run, not %d", running, w.azureMachines+1)
	}
	if counted.idle, err = w.armCallsOf(func() error { return sleep(ctx, w.azureQuiet) }); err != nil {
		return counted, err
	}
	counted.deleting, err = w.armCallsOf(func() error { return w.deleteAllButOne(ctx, clusters[0]) })
	return counted, err
}

// armCallsOf leaves out tokens and retail prices, which are not Resource Manager's.
func (w *world) armCallsOf(work func() error) (calls, error) {
	before := w.Azure.Calls()
	err := work()
	made := calls(w.Azure.Calls()).since(before)
	maps.DeleteFunc(made, func(action string, _ int) bool { return action == "Prices.List" || action == "Token" })
	return made, err
}

func (w *world) deleteAllButOne(ctx context.Context, c *cluster) error {
	for _, text := range c.api.List("NodeClaim")[1:] {
		var claim metav1.PartialObjectMetadata
		if err := json.Unmarshal(text, &claim); err != nil {
			return err
		}
		if err := c.api.Delete("NodeClaim", claim.Name); err != nil {
			return err
		}
	}
	return w.await(ctx, patience, func() error {
		if claims, vms := len(c.api.List("NodeClaim")), len(w.Azure.Instances()); claims != 1 || vms != 1 {
			return fmt.Errorf("%d claims and %d VMs are left, not one of each", claims, vms)
		}
		return nil
	})
}
