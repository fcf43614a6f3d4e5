package cli

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/internal/cli/kubeview"
)

// kubeOptions holds the flags of a command that touches Kubernetes.
type kubeOptions struct {
	kubeconfig string
	context    string
}

func (k *kubeOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default as in kubectl)")
	flags.StringVar(&k.context, "context", "", "the kubeconfig's context (default its current one)")
}

// connect makes no call. The timeout is that of each request.
func (k *kubeOptions) connect(timeout time.Duration) (kubeclient.Client, *rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.context}).ClientConfig()
	if err != nil {
		return nil, nil, fmt.Errorf("reading the kubeconfig: %w; check --kubeconfig and --context", err)
	}
	config.QPS, config.Burst = 50, 100
	config.Timeout, config.WarningHandlerWithContext = timeout, rest.NoWarnings{}
	kube, err := kubeclient.New(config, kubeclient.Options{})
	if err != nil {
		return nil, nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	return kube, config, nil
}

func (o *options) readCluster(kube *kubeOptions) (kubeview.Reader, error) {
	connected, config, err := kube.connect(o.timeout)
	return kubeview.Reader{Client: connected, Config: config}, err
}
