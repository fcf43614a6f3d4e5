package prices

import (
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
)

// source is a value of the metric label "source".
type source string

const (
	fromCloud     source = "cloud"
	fromLastKnown source = "last_known"
	fromFile      source = "file"
	fromNowhere   source = "none"
)

func sourceOf(fetchErr error, known, inFile int) source {
	switch {
	case fetchErr == nil:
		return fromCloud
	case known > 0:
		return fromLastKnown
	case inFile > 0:
		return fromFile
	default:
		return fromNowhere
	}
}

// sourceReport tells operators where each capacity type's prices come from.
type sourceReport struct {
	logger    *zap.Logger
	inUse     *prometheus.GaugeVec
	refreshed *prometheus.GaugeVec
	last      map[string]source
}

func newSourceReport(logger *zap.Logger, metrics prometheus.Registerer) *sourceReport {
	report := &sourceReport{logger: logger, last: map[string]source{}}
	report.inUse = report.gauge(metrics, "sawmill_price_source",
		"1 for the source of the prices in use: cloud, last_known, file or none.", "capacity_type", "source")
	report.refreshed = report.gauge(metrics, "sawmill_price_refresh_timestamp_seconds",
		"When the cloud last gave prices, in Unix time.", "capacity_type")
	return report
}

func (r *sourceReport) gauge(metrics prometheus.Registerer, name, help string, labels ...string) *prometheus.GaugeVec {
	gauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	if metrics == nil {
		return gauge
	}
	if err := metrics.Register(gauge); err != nil {
		r.logger.Error("cannot export a price metric", zap.String("metric", name), zap.Error(err))
	}
	return gauge
}

func (r *sourceReport) record(capacityType string, now source, cause error) {
	if now == fromCloud {
		r.refreshed.WithLabelValues(capacityType).SetToCurrentTime()
	}
	if r.last[capacityType] == now {
		return
	}
	r.last[capacityType] = now
	for _, other := range []source{fromCloud, fromLastKnown, fromFile, fromNowhere} {
		if other != now {
			r.inUse.WithLabelValues(capacityType, string(other)).Set(0)
		}
	}
	r.inUse.WithLabelValues(capacityType, string(now)).Set(1)

	logger := r.logger.With(zap.String("capacityType", capacityType), zap.String("source", string(now)))
	if now == fromCloud {
		logger.Info("prices come from the cloud")
	} else {
		logger.Warn("the cloud's prices are out of reach", zap.Error(cause))
	}
}
