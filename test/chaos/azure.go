package chaos

import (
	"encoding/pem"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/classes"
)

type azureAccount struct {
	cloud *azuresim.Cloud
	names []string
	dir   string
	entry doors
}

func newAzure(clusters []string, seed uint64, dir string) (*azureAccount, error) {
	a := &azureAccount{names: clusters, dir: dir}
	cloud, err := azuresim.New(azuresim.Config{
		Sizes: a.instanceTypes(), Seed: seed, Unthrottled: true, Latency: 20 * time.Millisecond,
		OperationTime: 2 * time.Second, DeletionTime: time.Second, NICReservation: 5 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	cloud.Delay(azuresim.Lag{VMList: usualLag, MachineList: usualLag, Get: usualLag / 2, ResourceID: usualLag})
	for _, name := range clusters {
		if err := cloud.AddCluster(azuresim.Cluster{Name: name}); err != nil {
			return nil, err
		}
		if err := os.WriteFile(a.tokenFile(name), []byte(cloud.Cluster(name).BootstrapToken), 0o600); err != nil {
			return nil, err
		}
	}
	a.cloud, a.entry.cloud = cloud, cloud
	a.entry.launches = func(r *http.Request, _ []byte, _ *launch) bool {
		collection := strings.ToLower(path.Base(path.Dir(r.URL.Path)))
		return r.Header.Get("If-None-Match") == "*" && slices.Contains([]string{"virtualmachines", "machines"}, collection)
	}
	a.entry.open(func(door *httptest.Server) {
		door.EnableHTTP2 = true
		door.StartTLS()
	})
	return a, nil
}

func (a *azureAccount) tokenFile(cluster string) string {
	return filepath.Join(a.dir, cluster+".token")
}

func (a *azureAccount) clusters() []string { return a.names }

func (a *azureAccount) doors() *doors { return &a.entry }

func (a *azureAccount) instanceTypes() []string {
	return []string{"Standard_D2s_v5", "Standard_D4s_v5", "Standard_E2s_v5"}
}

// configure has every other cluster launch plain VMs, and the rest Machines.
func (a *azureAccount) configure(config *clouds.ServerConfig, replica int) {
	door := a.entry.servers[replica]
	entry := clouds.AzureAccount(a.cloud, door.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: door.Certificate().Raw}))
	entry.Azure.ConsistencyWindow, entry.Azure.More = consistencyWindow, accountSettings()
	config.Accounts = append(config.Accounts, entry)
	for i, name := range a.names {
		facts := a.cloud.Cluster(name)
		settings := clouds.AzureClusterConfig{ResourceGroup: facts.ResourceGroup, ClusterName: name, ProvisionMode: "aksmachineapi"}
		if i%2 == 1 {
			settings.ProvisionMode = "aksscriptless"
			settings.More = clouds.Settings{"bootstrapTokenFile": a.tokenFile(name), "clusterCABundle": string(facts.CA), "sshPublicKey": "ssh-rsa AAAA"}
		}
		config.Clusters = append(config.Clusters, clouds.ClusterConfig{Name: name, Account: entry.Name, OrphanGracePeriod: orphanGracePeriod, Azure: settings})
	}
}

func (a *azureAccount) nodeClass(cluster string) *sawmillv1.NodeClass { return classes.AKS(cluster) }

func (a *azureAccount) injectFault(random *rand.Rand) (string, func()) {
	action := pick(random, "", "", "VirtualMachines.CreateOrUpdate", "Machines.CreateOrUpdate", "Interfaces.CreateOrUpdate",
		"VirtualMachineExtensions.CreateOrUpdate", "VirtualMachines.Delete", "AgentPools.DeleteMachines", "VirtualMachines.Get",
		"Machines.Get", "VirtualMachines.List", "Operations.Get")
	fault := azuresim.Fault{Action: action, Skip: random.IntN(4), Times: 1 + random.IntN(8)}
	switch random.IntN(5) {
	case 0:
		fault.Code, fault.RetryAfter = "TooManyRequests", time.Second
		return throttling, a.cloud.Inject(fault)
	case 1:
		fault.AfterEffect = random.IntN(2) == 0
		return serverErrors, a.cloud.Inject(fault)
	case 2:
		fault.AfterEffect, fault.Drop = true, true
		return lostCloudReplies, a.cloud.Inject(fault)
	case 3:
		fault.Drop = true
		return cutConnections, a.cloud.Inject(fault)
	default:
		shortage := azuresim.LaunchFault{Code: azuresim.SkuNotAvailable, Times: 1 + random.IntN(3)}
		if random.IntN(3) > 0 {
			shortage.Code, shortage.Late, shortage.LeaveDisk = "", true, random.IntN(2) == 0
		}
		return shortages, a.cloud.FailLaunch(shortage)
	}
}

func (a *azureAccount) machines() (all []machine) {
	for _, vm := range a.cloud.AllInstances() {
		all = append(all, machine{
			id: vm.ProviderID, claimUID: vm.Tags["sawmill.dev_claim-uid"], failed: vm.ErrorCode != "",
			launched: vm.Created, shown: vm.Created.Add(usualLag), doomed: vm.Halted, gone: vm.Removed,
		})
	}
	return all
}

func (a *azureAccount) resources() []string { return a.cloud.Resources() }

func (a *azureAccount) close() {
	a.cloud.Close()
	a.entry.close()
}
