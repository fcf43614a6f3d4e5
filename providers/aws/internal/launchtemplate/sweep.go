package launchtemplate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
)

const (
	maxPageSize     = 200
	maxFilterValues = 200
	// sweepPatience is how long launches wait for a sweep, which saves them calls and nothing more.
	sweepPatience = 2 * time.Second
	// ttlsPerSweep spaces the later sweeps, which find what was too new for EC2 to show in the first.
	ttlsPerSweep = 6
)

// sweep is one listing of some clusters' templates.
type sweep struct {
	began time.Time
	done  chan struct{}
	// failed may be read once done is closed.
	failed bool
}

// listed is a template that Sawmill or the upstream provider made.
type listed struct {
	name, cluster, nodeClass string
}

// awaitSweep starts the cluster's first sweep if need be, and waits a little for it.
func (t *Templates) awaitSweep(ctx context.Context) {
	first := t.firstSweep.Load()
	if first == nil {
		t.manager.startSweep(func(other *Templates) bool { return other.lastSweep == nil })
		if first = t.firstSweep.Load(); first == nil {
			return // The cluster has been forgotten, and this launch outlives it.
		}
	}
	if patience := sweepPatience - time.Since(first.began); patience > 0 {
		select {
		case <-first.done:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
}

// sweepDue sweeps the clusters that have had no good sweep lately.
func (m *Manager) sweepDue(ctx context.Context) {
	started := m.startSweep(func(t *Templates) bool {
		if t.lastSweep == nil {
			return true
		}
		select {
		case <-t.lastSweep.done:
			return t.lastSweep.failed || time.Since(t.lastSweep.began) >= ttlsPerSweep*m.idleTTL
		default:
			return false
		}
	})
	if started != nil {
		select {
		case <-started.done:
		case <-ctx.Done():
		}
	}
}

// startSweep returns nil if no cluster is due.
func (m *Manager) startSweep(due func(*Templates) bool) *sweep {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &sweep{began: time.Now(), done: make(chan struct{})}
	clusters := map[string]*Templates{}
	var names []string
	for name, t := range m.clusters {
		if due(t) {
			t.lastSweep = s
			t.firstSweep.CompareAndSwap(nil, s)
			clusters[name], names = t, append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	m.life.Go(func(ctx context.Context) {
		defer close(s.done)
		found, err := m.list(ctx, names)
		if s.failed = err != nil; s.failed && ctx.Err() == nil {
			m.logger.Warn("cannot list launch templates; those of earlier processes stay until it works", zap.Error(err))
		}
		for _, template := range found {
			clusters[template.cluster].stock.adopt(template.name, template.nodeClass)
		}
	})
	return s
}

func (m *Manager) list(ctx context.Context, clusters []string) ([]listed, error) {
	var found []listed
	for some := range slices.Chunk(clusters, maxFilterValues) {
		filter := types.Filter{Name: new("tag:" + keys.TagClusterName)}
		for _, cluster := range some {
			filter.Values = append(filter.Values, selector.Escape(cluster))
		}
		pages := ec2.NewDescribeLaunchTemplatesPaginator(m.clients.EC2,
			&ec2.DescribeLaunchTemplatesInput{Filters: []types.Filter{filter}, MaxResults: aws.Int32(maxPageSize)})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("listing launch templates: %w", err)
			}
			for _, template := range page.LaunchTemplates {
				if known, ours := recognize(template); ours && slices.Contains(some, known.cluster) {
					found = append(found, known)
				}
			}
		}
	}
	return found, nil
}

// recognize goes by name as well as tags: EKS puts the cluster's tag on its node groups' templates too.
func recognize(template types.LaunchTemplate) (known listed, ours bool) {
	known.name = aws.ToString(template.LaunchTemplateName)
	for _, tag := range template.Tags {
		switch aws.ToString(tag.Key) {
		case keys.TagClusterName:
			known.cluster = aws.ToString(tag.Value)
		case keys.TagNodeClass:
			known.nodeClass = aws.ToString(tag.Value)
		}
	}
	return known, known.nodeClass != "" && namePattern.MatchString(known.name)
}
