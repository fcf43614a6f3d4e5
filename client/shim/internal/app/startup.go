package app

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	sawmill "sawmill.dev/sawmill/client"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	startupRetry = time.Second
	// repeatLogAfter spaces out the log lines of an unchanged failure.
	repeatLogAfter    = 30 * time.Second
	readHeaderTimeout = 10 * time.Second
)

// awaitProvider asks for the provider's description until it gets one, or the context ends.
// Meanwhile it answers probes as live and not ready, so that an outage restarts no pod.
// It closes the listener, whose port Karpenter then takes.
func awaitProvider(ctx context.Context, server *sawmill.Client, probes net.Listener) (*sawmillv1.ProviderInfo, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "waiting for the Sawmill server", http.StatusServiceUnavailable)
	})
	probeServer := &http.Server{Handler: mux, ReadHeaderTimeout: readHeaderTimeout}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer probeServer.Close()
	serving.Go(func() { _ = probeServer.Serve(probes) }) // Its only error is that it was closed.

	var reported string
	var reportedAt time.Time
	for {
		response, err := server.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: server.Cluster()})
		if err == nil {
			log.FromContext(ctx).Info("reached the Sawmill server", "serverVersion", response.GetServerVersion())
			return response.GetProvider(), nil
		}
		if ctx.Err() == nil && (err.Error() != reported || time.Since(reportedAt) > repeatLogAfter) {
			reported, reportedAt = err.Error(), time.Now()
			message := "waiting for the Sawmill server"
			switch sawmill.ReasonOf(err) {
			case sawmillv1.ErrorReason_ERROR_REASON_UNAUTHENTICATED:
				message = "the Sawmill server does not accept the shim's credential; correct --sawmill-token-file or --sawmill-cert-file, or the cluster's identity in the server's config"
			case sawmillv1.ErrorReason_ERROR_REASON_ACCESS_DENIED:
				message = "the shim's credential is not this cluster's; correct it, or --sawmill-cluster"
			case sawmillv1.ErrorReason_ERROR_REASON_UNKNOWN_CLUSTER:
				message = "the Sawmill server does not know this cluster; correct --sawmill-cluster, or add it to the server's config"
			case sawmillv1.ErrorReason_ERROR_REASON_VERSION_SKEW:
				message = "the shim and the Sawmill server are too many releases apart"
			}
			log.FromContext(ctx).Error(err, message, "cluster", server.Cluster())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(startupRetry):
		}
	}
}

// registerLabels fills Karpenter's label registries. They are unlocked process globals, so this is
// the only place that writes them, and it runs before anything reads them.
func registerLabels(provider *sawmillv1.ProviderInfo) {
	for _, label := range provider.GetWellKnownLabels() {
		karpv1.WellKnownLabels.Insert(label.GetKey())
		if values := label.GetValues(); len(values) > 0 {
			karpv1.WellKnownValuesForRequirements[label.GetKey()] = sets.New(values...)
		}
	}
	for alias, label := range provider.GetLabelAliases() {
		karpv1.NormalizedLabels[alias] = label
	}
	for label, values := range provider.GetLabelValueAliases() {
		karpv1.NormalizedLabelValues[label] = values.GetAliases()
	}
	for _, resource := range provider.GetWellKnownResources() {
		karpv1.WellKnownResources.Insert(corev1.ResourceName(resource))
	}
	karpv1.RestrictedLabelDomains.Insert(provider.GetRestrictedLabelDomains()...)
	cloudprovider.ReservationIDLabel = provider.GetReservationIdLabel()
	cloudprovider.ReservedCapacityLabels.Insert(provider.GetReservationLabels()...)
}
