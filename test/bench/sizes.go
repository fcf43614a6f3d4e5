package main

import "time"

// cloudLatency delays every call to a simulator.
const cloudLatency = 100 * time.Millisecond

// sweepPeriod is how often a busy server lists its machines. A window of whole periods weighs a long sweep and a short one alike.
const sweepPeriod = 54 * time.Second

// bucket is a token bucket, with its refill a second.
type bucket struct {
	size   int
	refill float64
}

var (
	// documentedLaunches is what EC2 documents for the instances of RunInstances.
	documentedLaunches = bucket{1000, 2}
	endlessLaunches    = bucket{100_000, 10_000}
)

// commonTypes keeps each of many controllers small, so that their CPU time bounds no row.
var commonTypes = []string{"c5.*", "m5.*", "r5.*", "c6i.*", "m6i.*", "r6i.*"}

// sizes says how much work each row does.
type sizes struct {
	name string
	runs int
	// sideBySide runs the rows that wait together. At the full size they would starve the simulator.
	sideBySide bool
	// clusters share an account in idle, shortage and restart.
	clusters int

	idleNodes int
	// The window opens idleSettle after the controllers' start, and no sooner than idleRest after the last tag.
	idleSettle, idleRest, idleWindow time.Duration

	burstClusters, burstMachines int
	launches                     bucket
	burstRest                    time.Duration

	singleLaunches int

	// Both sides avoid an empty pool for 3 minutes, so a longer shortageWindow than that and the spread sees them try again.
	shortageSpread, shortageWindow time.Duration

	// pools and classes are for memory and catalog.
	pools, classes              int
	memoryWindow, catalogWindow time.Duration

	pods int

	readsWindow time.Duration

	// scaleClusters is compared with a tenth of itself.
	scaleClusters, scaleMachines int
	scaleWindow                  time.Duration

	restartMachines int

	azureMachines              int
	azureOperation, azureQuiet time.Duration
}

// Upstream collects garbage every 10 seconds in its first 200, which is no idle work, so idleSettle outlasts it.
// Sawmill deletes its launch templates after 10 minutes, and the full window counts those calls against it.
var allSizes = map[string]sizes{
	"full": {
		name: "full", runs: 3, clusters: 20,
		idleNodes: 50, idleSettle: 210 * time.Second, idleRest: time.Minute, idleWindow: 10 * time.Minute,
		burstClusters: 20, burstMachines: 100, launches: documentedLaunches, burstRest: 10 * time.Second, singleLaunches: 30,
		shortageSpread: time.Minute, shortageWindow: 5 * time.Minute,
		pools: 50, classes: 10, memoryWindow: 3 * time.Minute, catalogWindow: 30 * time.Second,
		pods: 1000, readsWindow: 10 * time.Second,
		scaleClusters: 500, scaleMachines: 200, scaleWindow: 2 * sweepPeriod, restartMachines: 500,
		azureMachines: 20, azureOperation: 45 * time.Second, azureQuiet: 10 * time.Minute,
	},
	"short": {
		name: "short", runs: 1, sideBySide: true, clusters: 20,
		idleNodes: 5, idleSettle: 210 * time.Second, idleRest: time.Minute, idleWindow: 2 * time.Minute,
		burstClusters: 10, burstMachines: 20, launches: bucket{140, 2}, burstRest: 10 * time.Second, singleLaunches: 15,
		shortageSpread: 30 * time.Second, shortageWindow: 4 * time.Minute,
		pools: 50, classes: 10, memoryWindow: 20 * time.Second, catalogWindow: 10 * time.Second,
		pods: 200, readsWindow: 3 * time.Second,
		scaleClusters: 100, scaleMachines: 200, scaleWindow: sweepPeriod, restartMachines: 500,
		azureMachines: 10, azureOperation: 10 * time.Second, azureQuiet: 5 * time.Minute,
	},
	"smoke": {
		name: "smoke", runs: 1, sideBySide: true, clusters: 2,
		idleNodes: 2, idleSettle: time.Second, idleRest: time.Second, idleWindow: time.Minute,
		burstClusters: 2, burstMachines: 6, launches: bucket{6, 2}, burstRest: 4 * time.Second, singleLaunches: 3,
		shortageSpread: 10 * time.Second, shortageWindow: 15 * time.Second,
		pools: 4, classes: 2, memoryWindow: 4 * time.Second, catalogWindow: 6 * time.Second,
		pods: 10, readsWindow: 200 * time.Millisecond,
		scaleClusters: 10, scaleMachines: 10, scaleWindow: 3 * time.Second, restartMachines: 50,
		azureMachines: 2, azureOperation: time.Second, azureQuiet: time.Minute,
	},
}
