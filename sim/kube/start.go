package kube

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/sim/process"
)

const (
	clientQPS   = 1000
	clientBurst = 2000
)

//go:embed stages.yaml
var kwokStages []byte

func (c *Cluster) start(ctx context.Context, cfg Config) error {
	for range 3 {
		port, err := process.ReservePort()
		if err != nil {
			return err
		}
		c.ports = append(c.ports, port)
	}
	apiPort, peerURL := c.ports[0], "http://"+c.ports[2].Addr
	c.Endpoint, c.etcdURL = "https://"+apiPort.Addr, "http://"+c.ports[1].Addr
	if err := c.writeFiles(); err != nil {
		return err
	}
	if err := c.startEtcd(ctx, cfg.Binaries.Etcd, c.etcdURL, peerURL); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, cfg.Binaries.APIServer, apiPort); err != nil || cfg.APIOnly {
		return err
	}
	if err := c.startControllers(ctx, cfg); err != nil {
		return err
	}
	return c.Client.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-dns"},
		Spec:       corev1.ServiceSpec{ClusterIP: c.DNSIP, Ports: []corev1.ServicePort{{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP}}},
	})
}

func (c *Cluster) writeFiles() error {
	keys, err := newPKI(c.Name)
	if err != nil {
		return fmt.Errorf("making certificates: %w", err)
	}
	c.CA = keys.ca.CertPEM
	c.RESTConfig = &rest.Config{
		Host: c.Endpoint, QPS: clientQPS, Burst: clientBurst, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: c.CA, CertData: keys.admin.CertPEM, KeyData: keys.admin.KeyPEM},
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if c.dataDir, err = os.MkdirTemp(c.dir, "data-"); err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt": c.CA, "server.crt": keys.server.CertPEM, "server.key": keys.server.KeyPEM,
		"tokens.key": keys.tokens.KeyPEM, "stages.yaml": kwokStages, "audit.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(filepath.Join(c.dataDir, name), content, 0o600); err != nil {
			return err
		}
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{c.Name: {Server: c.Endpoint, CertificateAuthorityData: c.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{c.Name: {ClientCertificateData: keys.admin.CertPEM, ClientKeyData: keys.admin.KeyPEM}},
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name}},
		CurrentContext: c.Name,
	}, c.Kubeconfig)
}

func (c *Cluster) startEtcd(ctx context.Context, path, clientURL, peerURL string) error {
	etcd, err := c.run(path,
		"--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
	)
	if err != nil {
		return err
	}
	return etcd.WaitReady(ctx, process.AnswersOK(http.DefaultClient, clientURL+"/health"))
}

func (c *Cluster) startAPIServer(ctx context.Context, path string, port *process.Port) error {
	apiServer, err := c.run(path,
		"--etcd-servers="+c.etcdURL, "--service-cluster-ip-range="+c.ServiceCIDR,
		"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(port.Number),
		// A loopback address cannot stand in the Service "kubernetes".
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--authorization-mode=RBAC", "--allow-privileged",
		"--audit-policy-file=audit.yaml", "--audit-log-path="+c.audit.path,
		"--service-account-issuer="+c.Endpoint, "--service-account-key-file=tokens.key", "--service-account-signing-key-file=tokens.key",
		// conda-forge's etcd is too old to serve streamed lists. Clients fall back to plain ones only if told so.
		"--feature-gates=WatchList=false",
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	)
	if err != nil {
		return err
	}
	httpClient, err := rest.HTTPClientFor(c.RESTConfig)
	if err != nil {
		return err
	}
	if err := apiServer.WaitReady(ctx, process.AnswersOK(httpClient, c.Endpoint+"/readyz")); err != nil {
		return err
	}
	if c.Client, err = client.New(c.RESTConfig, client.Options{HTTPClient: httpClient}); err != nil {
		return err
	}
	return c.readVersion(httpClient)
}

func (c *Cluster) readVersion(httpClient *http.Client) error {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(c.RESTConfig, httpClient)
	if err != nil {
		return err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return fmt.Errorf("reading the API server's version: %w", err)
	}
	c.Version, c.GitVersion = version.Major+"."+version.Minor, version.GitVersion
	return nil
}

func (c *Cluster) startControllers(ctx context.Context, cfg Config) error {
	binaries, kubeconfig := cfg.Binaries, "--kubeconfig="+c.Kubeconfig
	shared := []string{"--leader-elect=false", "--secure-port=0"}
	if err := c.writeSchedulerConfig(cfg.SchedulerConfig); err != nil {
		return fmt.Errorf("the scheduler's config: %w", err)
	}
	if _, err := c.run(binaries.Scheduler, append(shared, "--config=scheduler.yaml")...); err != nil {
		return err
	}
	// Long leases are renewed seldom, which keeps idle nodes cheap.
	if _, err := c.run(binaries.Kwok, kubeconfig, "--config=stages.yaml", "--manage-all-nodes",
		"--cidr=100.64.0.0/10", "--node-lease-duration-seconds=240"); err != nil {
		return err
	}
	manager, err := c.run(binaries.ControllerManager, append(shared,
		kubeconfig, "--kube-api-qps="+strconv.Itoa(clientQPS), "--kube-api-burst="+strconv.Itoa(clientBurst),
		"--root-ca-file=ca.crt", "--service-account-private-key-file=tokens.key",
		"--node-monitor-grace-period=5m", "--flex-volume-plugin-dir=volume-plugins")...)
	if err != nil {
		return err
	}
	// The API server refuses pods until their namespace has this account.
	account := client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "default"}
	if err := manager.WaitReady(ctx, func(ctx context.Context) error {
		return c.Client.Get(ctx, account, &corev1.ServiceAccount{})
	}); err != nil {
		return err
	}
	return c.Err()
}

func (c *Cluster) writeSchedulerConfig(given []byte) error {
	config := map[string]any{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
	if len(given) > 0 {
		if err := yaml.Unmarshal(given, &config); err != nil {
			return err
		}
	}
	config["clientConnection"] = map[string]any{"kubeconfig": c.Kubeconfig, "qps": clientQPS, "burst": clientBurst}
	text, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.dataDir, "scheduler.yaml"), text, 0o600)
}

func (c *Cluster) run(path string, args ...string) (*process.Process, error) {
	p, err := process.Start(process.Config{
		Path: path, Args: args, Dir: c.dataDir, LogFile: filepath.Join(c.dir, filepath.Base(path)+".log"),
		// Less garbage collection starts a cluster sooner. kwok must not read the user's own ~/.kwok.
		Env: []string{"GOGC=200", "KWOK_WORKDIR=" + c.dataDir},
	})
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return p, err
}
