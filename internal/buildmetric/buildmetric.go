// Package buildmetric exports the version. It is apart from that package so that clients link no Prometheus.
package buildmetric

import (
	"github.com/prometheus/client_golang/prometheus"

	"sawmill.dev/sawmill/internal/version"
)

// New returns a gauge that is always 1.
func New() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "sawmill_build_info", Help: "Always 1. Its label is the program's version.",
		ConstLabels: prometheus.Labels{"version": version.String()},
	}, func() float64 { return 1 })
}
