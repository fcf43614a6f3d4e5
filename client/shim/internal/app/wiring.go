package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/awslabs/operatorpkg/controller"
	"go.opentelemetry.io/otel/trace"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/node/health"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/clusterinfo"
	"sawmill.dev/sawmill/client/shim/internal/controllers/classes"
	"sawmill.dev/sawmill/client/shim/internal/controllers/memory"
	"sawmill.dev/sawmill/client/shim/internal/controllers/notices"
	"sawmill.dev/sawmill/client/shim/internal/controllers/orphans"
	"sawmill.dev/sawmill/client/shim/internal/controllers/updates"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/provider"
	"sawmill.dev/sawmill/client/shim/internal/report"
	"sawmill.dev/sawmill/client/shim/internal/standalone"
	"sawmill.dev/sawmill/client/shim/internal/watch"
	"sawmill.dev/sawmill/internal/notify"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// wiring adds the shim and Karpenter's controllers to an operator.
type wiring struct {
	op       *operator.Operator
	server   *sawmill.Client
	provider *sawmillv1.ProviderInfo
	settings flags
	// traces is nil while tracing is off.
	traces trace.TracerProvider
}

func (w wiring) connect(ctx context.Context) error {
	op, kube := w.op, w.op.GetClient()
	inputs, facts := &notify.Signal{}, &notify.Signal{}
	reader, err := w.watchClasses(ctx, inputs)
	if err != nil {
		return err
	}
	cluster, err := clusterinfo.New(ctx, clusterinfo.Config{
		REST: op.GetConfig(), Kube: op.KubernetesInterface, ConfigMaps: w.provider.GetConfigMaps(), OnChange: func() {
			inputs.Notify()
			facts.Notify()
		},
	})
	if err != nil {
		return err
	}
	catalogs := catalog.NewStore(w.provider)
	updater := updates.New(updates.Config{Server: w.server, Kube: kube, Classes: reader})
	handler := notices.New(notices.Config{Server: w.server, Kube: kube, Classes: reader, Recorder: op.EventRecorder, Update: updater.Update})
	follower := watch.New(watch.Config{
		Server: w.server, Classes: reader, Catalogs: catalogs, ClusterInfo: cluster.Current,
		Inputs: inputs, Elected: op.Elected(), OnEvent: handler.Enqueue, OnResume: handler.CatchUp,
	})
	collector := orphans.New(orphans.Config{Server: w.server, Kube: kube, API: op.GetAPIReader(), Interval: w.settings.orphanInterval})

	config := provider.Config{
		Server: w.server, Info: w.provider, Cache: kube, Classes: reader, Catalogs: catalogs,
		ClusterInfo: cluster.Current, Recorder: op.EventRecorder, Healthy: follower.Healthy,
	}
	if options.FromContext(ctx).FeatureGates.NodeOverlay {
		config.Overlays = op.InstanceTypeStore
	}
	cloud := provider.New(config)

	all, err := w.karpenterControllers(ctx, cloud, updater, catalogs)
	if err != nil {
		return err
	}
	all = append(all, updater, memory.New(memory.Config{Cache: kube, Classes: reader}))
	for _, kind := range reader.Kinds {
		resolver := classes.New(classes.Config{
			Kind: kind, Server: w.server, Kube: kube, Classes: reader, Catalogs: catalogs,
			ClusterInfo: cluster.Current, Recorder: op.EventRecorder,
		})
		all = append(all, triggered{Controller: resolver, signal: facts.Changed, names: namesOf(reader, kind)})
	}
	op.WithControllers(ctx, all...)
	return errors.Join(
		op.AddHealthzCheck("cloud-provider", cloud.LivenessProbe),
		op.Add(cloud), op.Add(cluster), op.Add(follower), op.Add(handler), op.Add(collector),
	)
}

// watchClasses registers the NodeClass kinds, and notifies changed of every event of theirs.
func (w wiring) watchClasses(ctx context.Context, changed *notify.Signal) (*nodeclass.Reader, error) {
	kinds, err := nodeclass.Register(w.op.GetScheme(), w.op.GetRESTMapper(), w.provider.GetNodeClassKinds())
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		informer, err := w.op.GetCache().GetInformer(ctx, kind.New())
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc:    func(any) { changed.Notify() },
				UpdateFunc: func(_, _ any) { changed.Notify() },
				DeleteFunc: func(any) { changed.Notify() },
			})
		}
		if err != nil {
			return nil, fmt.Errorf("watching %s objects: %w", kind.GetKind(), err)
		}
	}
	return &nodeclass.Reader{Kinds: kinds, Cache: w.op.GetClient(), Memory: nodeclass.NewMemory(changed)}, nil
}

func (w wiring) karpenterControllers(
	ctx context.Context, cloud *provider.Provider, hook *updates.Controller, catalogs *catalog.Store,
) ([]controller.Controller, error) {
	op, kube := w.op, w.op.GetClient()
	plain := metrics.Decorate(withTraces(standalone.Decorate(cloud, kube), w.traces, w.settings.cluster))
	overlaid := overlay.Decorate(plain, kube, op.InstanceTypeStore)
	matcher, err := health.NewRepairPolicyMatcher(ctx, overlaid)
	if err != nil {
		return nil, err
	}
	clusterState := state.NewCluster(op.Clock, kube, overlaid, state.WithRepairPolicyMatcher(matcher))
	observer := &report.Observer{Cluster: clusterState, Cache: kube, Clock: op.Clock, Verdicts: report.NewVerdicts(op.EventRecorder)}
	reporter := report.New(report.Config{Server: w.server.Fleet(), Cluster: w.server.Cluster(), Take: observer.Take, Interval: w.settings.reportInterval})
	if err := op.Add(reporter); err != nil {
		return nil, err
	}
	all := controllers.NewControllers(ctx, op.Manager, op.Clock, cloud.KarpenterClient(kube, clusterState), observer.Verdicts, overlaid, plain,
		clusterState, op.InstanceTypeStore, op.PredictionStore, controllers.WithRegistrationHook(hook))
	for i, c := range all {
		if _, ok := c.(*nodeoverlay.Controller); ok {
			// Left alone, Karpenter takes up to six hours to apply overlays to a new offering.
			all[i] = triggered{Controller: c, signal: catalogs.Reshaped, names: everything}
		}
	}
	return all, nil
}
