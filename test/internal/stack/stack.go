// Package stack runs Sawmill whole on loopback, for the demo and end-to-end tests: the simulated
// clouds in this process, the real server, and any real control planes with their real shims.
package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/boot"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/process"
)

const (
	// patience bounds each wait. It is long enough for an overloaded machine.
	patience     = 6 * time.Minute
	pollInterval = 250 * time.Millisecond
)

// Config describes a stack. Only Dir is required.
type Config struct {
	// Dir receives the logs, the server's config and the kubeconfigs.
	Dir string
	// AWS and Azure describe the clouds. The stack sets their Host.
	AWS   awssim.Config
	Azure azuresim.Config
	// BootDelay is how long a machine takes to register its Node.
	BootDelay time.Duration
	// BeforeServer may seed the cloud and edit the config before the server first starts.
	BeforeServer func(*awssim.Cloud, *clouds.ServerConfig) error
	// Clusters names those of blue, green and teal that get a control plane. The server knows the
	// first two, on AWS, in any case.
	Clusters []string
	// SchedulerConfig is an optional KubeSchedulerConfiguration for them.
	SchedulerConfig []byte
	// WithAzure makes the server know teal even if it has no control plane.
	WithAzure bool
	// Plaintext leaves out TLS and all credentials.
	Plaintext bool
	// FromCharts runs the server and the shims as the Helm charts would: with their arguments, variables,
	// volumes, probes and RBAC. It needs helm, TLS and a cluster.
	FromCharts bool
	// ServerArgs are further flags of "sawmill serve".
	ServerArgs []string
	Shim       ShimConfig
	// Env is added to the environment of the server and the shims.
	Env []string
	// Progress receives lines during long builds and downloads.
	Progress io.Writer
}

// Stack is a running system.
type Stack struct {
	Dir string
	// AWS is the simulated account, which the server reaches at CloudURL.
	AWS      *awssim.Cloud
	CloudURL string
	// Azure is the simulated subscription, which the server reaches at AzureURL.
	Azure    *azuresim.Cloud
	AzureURL string
	// Host runs the clouds' machines, and knows why one has not joined its cluster.
	Host *boot.Host
	// Server listens on Address, and follows ConfigFile.
	Server     *Daemon
	Address    string
	ConfigFile string
	// DashboardURL takes any user name, and the token of Viewer as the password.
	DashboardURL string
	// Admin has a client certificate, and Viewer a static token. Both are empty with Plaintext.
	Admin, Viewer client.Credentials
	// Clusters holds the clusters that have a control plane.
	Clusters map[string]*Cluster

	clouds   *clouds.Clouds
	config   clouds.ServerConfig
	security clouds.Settings
	clients  map[string]*client.Client
	// release is the server's, or nil without charts.
	release *release

	ports []*process.Port
}

// Start returns once everything is ready. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Stack, error) {
	if cfg.Dir == "" {
		return nil, errors.New("a stack needs a Dir")
	}
	if cfg.FromCharts && (cfg.Plaintext || len(cfg.Clusters) == 0) {
		return nil, errors.New("a stack from charts needs TLS and a cluster")
	}
	if cfg.Progress == nil {
		cfg.Progress = io.Discard
	}
	host := boot.NewHost(boot.Config{BootDelay: cfg.BootDelay})
	cfg.AWS.Host, cfg.Azure.Host = host, host
	simulated, err := clouds.Start(ctx, clouds.Config{AWS: cfg.AWS, Azure: cfg.Azure})
	if err != nil {
		host.Close()
		return nil, err
	}
	s := &Stack{
		Dir: cfg.Dir, AWS: simulated.AWS, CloudURL: simulated.URL, Azure: simulated.Azure, AzureURL: simulated.AzureURL,
		Host: host, Server: &Daemon{}, Clusters: map[string]*Cluster{}, clouds: simulated, clients: map[string]*client.Client{},
	}
	// The cloud must know each control plane's address before the server asks for it.
	for _, step := range []func(context.Context, Config) error{s.startControlPlanes, s.issueCredentials, s.startServer, s.startShims} {
		if err := step(ctx, cfg); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Client calls the server as an admin, for one of the clusters in its first config. Stop closes it.
func (s *Stack) Client(cluster string) *client.Client { return s.clients[cluster] }

// Await repeats check until it returns nil. It gives up, with check's last error,
// when a program dies, when ctx ends, or after a few minutes.
func (s *Stack) Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %s", patience))
	defer cancel()
	var lacks error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if lacks == nil || ctx.Err() == nil {
			lacks = err // A check that ctx cut short says less than the one before it.
		}
		if died := s.Err(); died != nil {
			return errors.Join(lacks, died)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), lacks)
		case <-time.After(pollInterval):
		}
	}
}

// Err is nil unless a program has ended by itself, or RBAC has refused one.
func (s *Stack) Err() error {
	faults := []error{s.Server.Err()}
	for _, cluster := range s.Clusters {
		faults = append(faults, cluster.Err(), cluster.Shim.Err(), cluster.forbiddenCalls())
	}
	return errors.Join(faults...)
}

// Diagnosis shows the ends of the server's and the shims' logs, and why machines have not joined their clusters.
func (s *Stack) Diagnosis() string {
	var report strings.Builder
	daemons := []*Daemon{s.Server}
	for name, cluster := range s.Clusters {
		daemons = append(daemons, cluster.Shim)
		explain := func(providerID string) {
			if err := s.Host.Failure(providerID); err != nil {
				fmt.Fprintf(&report, "--- %s has not joined %s: %v\n", providerID, name, err)
			}
		}
		for _, instance := range s.Instances(name) {
			explain(instance.ProviderID)
		}
		for _, vm := range s.VMs(name) {
			explain(vm.ProviderID)
		}
	}
	for _, daemon := range daemons {
		if run := daemon.Process(); run != nil {
			fmt.Fprintf(&report, "--- %s ends:\n%s\n", daemon.LogFile(), run.LogTail())
		}
	}
	return report.String()
}

// Stop ends every program. The logs stay in Dir.
func (s *Stack) Stop() {
	for _, cluster := range s.Clusters {
		cluster.Shim.Kill()
	}
	for _, c := range s.clients {
		_ = c.Close() // It fails only if a test has closed it.
	}
	s.Server.Kill()
	s.clouds.Stop()
	s.Host.Close()
	for _, cluster := range s.Clusters {
		cluster.Stop()
	}
	for _, port := range s.ports {
		port.Release()
	}
}

// reservePort keeps a port until Stop.
func (s *Stack) reservePort() (*process.Port, error) {
	port, err := process.ReservePort()
	if err != nil {
		return nil, err
	}
	s.ports = append(s.ports, port)
	return port, nil
}
