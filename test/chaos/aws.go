package chaos

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"time"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/classes"
)

type awsAccount struct {
	cloud   *awssim.Cloud
	names   []string
	entry   doors
	history *history

	mu sync.Mutex
	// launches holds each client token's calls.
	launches map[string][]*launch
	// shown is when each instance that was hidden showed again.
	shown map[string]time.Time
}

func newAWS(id string, clusters []string, seed uint64, record *history) (_ *awsAccount, err error) {
	a := &awsAccount{names: clusters, history: record, launches: map[string][]*launch{}, shown: map[string]time.Time{}}
	a.cloud, err = awssim.New(awssim.Config{
		AccountID: id, Seed: seed, Unthrottled: true, InstanceTypes: a.instanceTypes(),
		Latency: 20 * time.Millisecond, VisibilityLag: usualLag, TerminationDelay: time.Second,
	})
	if err != nil {
		return nil, err
	}
	for _, name := range clusters {
		if err := a.cloud.AddCluster(awssim.Cluster{Name: name}); err != nil {
			return nil, err
		}
	}
	a.entry.cloud, a.entry.launches = a.cloud, a.recordLaunch
	a.entry.open((*httptest.Server).Start)
	return a, nil
}

func (a *awsAccount) clusters() []string { return a.names }

func (a *awsAccount) doors() *doors { return &a.entry }

func (a *awsAccount) instanceTypes() []string { return []string{"c5.large", "m5.large", "r5.large"} }

func (a *awsAccount) configure(config *clouds.ServerConfig, replica int) {
	entry := clouds.AWSAccount(a.cloud, a.entry.servers[replica].URL)
	entry.Name, entry.AWS.ConsistencyWindow, entry.AWS.More = "aws-"+a.cloud.AccountID(), consistencyWindow, accountSettings()
	config.Accounts = append(config.Accounts, entry)
	for _, name := range a.names {
		config.Clusters = append(config.Clusters, clouds.ClusterConfig{Name: name, Account: entry.Name, OrphanGracePeriod: orphanGracePeriod})
	}
}

func (a *awsAccount) nodeClass(cluster string) *sawmillv1.NodeClass { return classes.EC2(cluster) }

func (a *awsAccount) recordLaunch(_ *http.Request, body []byte, call *launch) bool {
	params, _ := url.ParseQuery(string(body)) // Some services send JSON.
	if params.Get("Action") != "CreateFleet" || params.Has("DryRun") {
		return false
	}
	token := params.Get("ClientToken")
	call.hide = func() func() { return a.hide(token) }
	a.mu.Lock()
	defer a.mu.Unlock()
	a.launches[token] = append(a.launches[token], call)
	return true
}

func (a *awsAccount) hide(token string) (show func()) {
	var hidden []string
	for _, fleet := range a.cloud.Fleets() {
		if fleet.ClientToken == token {
			hidden = fleet.InstanceIDs
		}
	}
	for _, id := range hidden {
		must(a.cloud.HideInstance(id))
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, id := range hidden {
			must(a.cloud.ShowInstance(id))
			a.shown[id] = time.Now()
		}
	}
}

func (a *awsAccount) injectFault(random *rand.Rand) (string, func()) {
	action := pick(random, "", "CreateFleet", "CreateFleet", "DescribeInstances", "DescribeFleets", "TerminateInstances", "CreateTags", "CreateLaunchTemplate")
	fault := awssim.Fault{Action: action, When: func(call awssim.Call) bool { return call.Service == "ec2" }, Skip: random.IntN(4), Times: 1 + random.IntN(8)}
	fleets := awssim.FleetFault{Fill: random.IntN(3), Skip: random.IntN(4), Times: 1 + random.IntN(3)}
	switch random.IntN(7) {
	case 0:
		fault.Code = "RequestLimitExceeded"
		return throttling, a.cloud.Inject(fault)
	case 1:
		fleets.Code = "RequestLimitExceeded"
		return throttling, a.cloud.InjectFleetFault(fleets)
	case 2:
		fault.AfterEffect = random.IntN(2) == 0
		return serverErrors, a.cloud.Inject(fault)
	case 3:
		fleets.Code = "InternalError"
		return serverErrors, a.cloud.InjectFleetFault(fleets)
	case 4:
		fault.AfterEffect, fault.Drop = true, true
		return lostCloudReplies, a.cloud.Inject(fault)
	case 5:
		fault.Drop = true
		return cutConnections, a.cloud.Inject(fault)
	default:
		pool := awssim.Pool{InstanceType: pick(random, a.instanceTypes()...)}
		must(a.cloud.SetCapacity(pool, random.IntN(5)))
		return shortages, func() { must(a.cloud.LiftCapacity(pool)) }
	}
}

func (a *awsAccount) machines() (all []machine) {
	instances := map[string]awssim.Instance{}
	for _, instance := range a.cloud.AllInstances() {
		instances[instance.ID] = instance
	}
	byEntry := map[string]string{}
	for _, claim := range a.history.allClaims() {
		byEntry[rosterEntry(claim.cluster, claim.uid)] = claim.uid
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, fleet := range a.cloud.Fleets() {
		tags := fleet.Tags["instance"]
		roster := rosterOf(tags)
		for place, id := range slices.Sorted(slices.Values(fleet.InstanceIDs)) {
			instance := instances[id]
			m := machine{
				id: instance.ProviderID, claimUID: tags["sawmill.dev/claim-uid"], launched: instance.LaunchTime,
				shown: cmp.Or(a.shown[id], instance.LaunchTime.Add(usualLag)), doomed: instance.ShutdownTime, gone: instance.TerminationTime,
			}
			if place < len(roster) {
				m.claimUID = byEntry[roster[place]]
			}
			for _, call := range a.launches[fleet.ClientToken] {
				if !call.arrived.After(instance.LaunchTime) {
					m.replica, m.requested = call.replica, call.arrived
				}
			}
			all = append(all, m)
		}
	}
	return all
}

// rosterEntry and rosterOf follow docs/aws.md, so that the checker shares no code with the server.
func rosterEntry(cluster, uid string) string {
	sum := sha256.Sum256([]byte(cluster + "\x00" + uid))
	return base64.RawURLEncoding.EncodeToString(sum[:8])
}

func rosterOf(tags map[string]string) (entries []string) {
	for i := 0; ; i++ {
		part, ok := tags[fmt.Sprint("sawmill.dev/roster-", i)]
		if !ok {
			return entries
		}
		for entry := range slices.Chunk([]byte(part), len(rosterEntry("", ""))) {
			entries = append(entries, string(entry))
		}
	}
}

func (a *awsAccount) resources() (names []string) {
	for _, instance := range a.cloud.Instances() {
		names = append(names, instance.ProviderID)
	}
	for _, template := range a.cloud.LaunchTemplates() {
		names = append(names, "launch template "+template.Name)
	}
	for _, profile := range a.cloud.InstanceProfiles() {
		names = append(names, "instance profile "+profile.Name)
	}
	return names
}

func (a *awsAccount) close() {
	a.cloud.Close()
	a.entry.close()
}

// must stops a run that has misused a simulator.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
