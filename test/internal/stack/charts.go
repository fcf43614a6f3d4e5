package stack

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/charts"
)

// release is a chart in one of the stack's clusters.
type release struct {
	charts.Pod
	helm   charts.Helm
	chart  string
	values charts.Values
}

// render gives the pod the chart's Deployment.
func (r *release) render(ctx context.Context) (charts.Manifest, error) {
	manifest, err := r.helm.Render(ctx, r.chart, r.values)
	if err != nil {
		return nil, err
	}
	return manifest, manifest.Get("Deployment", r.chart, &r.Deployment)
}

// apply installs or upgrades the release, and brings its pod's volumes up to date.
func (r *release) apply(ctx context.Context) error {
	manifest, err := r.render(ctx)
	if err != nil {
		return err
	}
	if err := manifest.ApplyWithoutPods(ctx, r.Cluster); err != nil {
		return err
	}
	return r.Mount(ctx)
}

func (s *Stack) newRelease(ctx context.Context, cfg Config, cluster *Cluster, chart string, values charts.Values) (*release, error) {
	helm, err := charts.NewHelm(ctx, s.Dir, cfg.Progress)
	values["image"] = charts.Image()
	pod := charts.Pod{Cluster: cluster.Cluster, Dir: filepath.Join(s.Dir, cluster.Name, chart)}
	return &release{Pod: pod, helm: helm, chart: chart, values: values}, err
}

// probesOf passes when both of a pod's probes do.
func probesOf(pod *charts.Pod) process.Probe {
	liveness, readiness := pod.ProbeURLs()
	return allOf(process.AnswersOK(http.DefaultClient, liveness), process.AnswersOK(http.DefaultClient, readiness))
}

func envValues(env []string) []charts.Values {
	var values []charts.Values
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values = append(values, charts.Values{"name": name, "value": value})
	}
	return values
}

// forbiddenCalls is nil unless the charts' RBAC has refused the server or a shim.
func (c *Cluster) forbiddenCalls() error {
	calls, err := c.Forbidden()
	if len(calls) > 0 {
		return fmt.Errorf("in %s, the charts' RBAC forbade:\n%s", c.Name, strings.Join(calls, "\n"))
	}
	return err
}
