// Package app starts Karpenter's operator with the shim's provider and controllers.
package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/go-logr/zapr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/buildmetric"
	"sawmill.dev/sawmill/internal/tracing"
	"sawmill.dev/sawmill/internal/version"
)

// Run runs the shim until the context ends, which is no error.
func Run(ctx context.Context) error {
	if err := run(ctx); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func run(ctx context.Context) error {
	var settings flags
	core, err := parse(os.Args[1:], &settings)
	if settings.printVersion {
		_, err := fmt.Println("sawmill-shim version", version.String())
		return err
	}
	if err != nil {
		return err
	}
	// The operator parses os.Args again, and must know our flags.
	options.Injectables = append(options.Injectables, &flags{})
	ctx = core.ToContext(ctx)
	logger, err := logging.DefaultZapConfig(ctx, "controller").Build()
	if err != nil {
		return fmt.Errorf("opening the log: %w", err)
	}
	ctx = log.IntoContext(ctx, zapr.NewLogger(logger.Named("controller")))
	// The operator exits without a kubeconfig, and only after the wait for the server.
	if _, err := ctrl.GetConfig(); err != nil {
		return fmt.Errorf("finding the cluster; outside one, set KUBECONFIG: %w", err)
	}

	traces, stopTraces, err := tracing.Start(ctx, "sawmill-shim", logger)
	if err != nil {
		return err
	}
	defer stopTraces()
	server, err := sawmill.Dial(sawmill.Config{
		Address: settings.server, Cluster: settings.cluster, Credentials: settings.credentials, DialOptions: tracing.DialOptions(traces),
	})
	if err != nil {
		return err
	}
	defer server.Close()
	probes, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", core.HealthProbePort))
	if err != nil {
		return fmt.Errorf("--health-probe-port: %w", err)
	}
	provider, err := awaitProvider(ctx, server, probes)
	if err != nil {
		return err
	}
	registerLabels(provider)

	op, err := newOperator(ctx, wiring{server: server, provider: provider, settings: settings, traces: traces})
	if err != nil {
		return err
	}
	metrics.Registry.MustRegister(buildmetric.New())
	log.FromContext(ctx).Info("starting Karpenter", "version", version.String(),
		"server", settings.server, "cluster", settings.cluster, "provider", provider.GetName())
	return op.Manager.Start(ctx)
}

// newOperator turns the panics by which Karpenter reports a failed setup into errors.
func newOperator(ctx context.Context, parts wiring) (op *operator.Operator, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("setting up Karpenter: %v", failure)
		}
	}()
	_, op = operator.NewOperator()
	if err := checkCRDs(op.GetRESTMapper(), options.FromContext(ctx).FeatureGates); err != nil {
		return nil, err
	}
	parts.op = op
	return op, parts.connect(ctx)
}

func checkCRDs(mapper meta.RESTMapper, gates options.FeatureGates) error {
	kinds := []string{"NodePool", "NodeClaim"}
	if gates.NodeOverlay {
		kinds = append(kinds, "NodeOverlay")
	}
	for _, kind := range kinds {
		_, err := mapper.RESTMapping(schema.GroupKind{Group: apis.Group, Kind: kind})
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("the cluster has no CRD for %s (%s); install Karpenter's CRDs", kind, apis.Group)
		}
		if err != nil {
			return fmt.Errorf("looking for the CRD of %s: %w", kind, err)
		}
	}
	return nil
}
