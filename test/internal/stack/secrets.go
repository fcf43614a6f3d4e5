package stack

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sawmill.dev/sawmill/test/internal/charts"
)

// MountSecret gives the server's pod a Secret through the chart's secretMounts, and returns its
// folder as the config must name it. The next Reconfigure mounts it.
func (s *Stack) MountSecret(ctx context.Context, name string, data map[string]string) (folder string, _ error) {
	if s.release == nil {
		return "", errors.New("only a stack from charts can mount a Secret")
	}
	mounts, _ := s.release.values["secretMounts"].([]string)
	s.release.values["secretMounts"] = append(mounts, name)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: charts.Server, Name: name}, StringData: data}
	return "/etc/sawmill/secrets/" + name + "/", s.release.Cluster.Client.Create(ctx, secret)
}
