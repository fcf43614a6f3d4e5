package resolve

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

// memoLife is how long a selection is reused before the selectors are matched against the caches again.
const memoLife = time.Second

type digest [sha256.Size]byte

func digestOf(spec []byte, parts ...string) digest {
	// A usual class and CA bundle fit, and then nothing is allocated.
	text := make([]byte, 0, 2<<10)
	for _, part := range parts {
		text = append(binary.BigEndian.AppendUint64(text, uint64(len(part))), part...)
	}
	return sha256.Sum256(append(text, spec...))
}

// memo is the work already done for one version of a class and of its cluster's word.
type memo struct {
	key     digest
	parsed  sync.Once
	class   *nodeclass.Class
	invalid error

	mu       sync.Mutex
	selected *outcome
	// ready was prepared from readyBase, with the profile that readyStatus names as the hint.
	ready       *nodeclass.Resolved
	readyBase   *outcome
	readyStatus json.RawMessage
}

func (r *Resolver) memoOf(source providers.NodeClass, info providers.ClusterInfo) (*memo, error) {
	key := digestOf(source.Spec, source.Kind, source.Name, source.UID, source.Annotations[nodeclass.AnnotationGPUSharing],
		info.CABundle, info.KubernetesVersion, info.DNSIP.String())
	known := r.classes.At(key, func() *memo { return &memo{key: key} })
	known.parsed.Do(func() { known.class, known.invalid = nodeclass.Parse(source) })
	return known, known.invalid
}

func (m *memo) lastSelection() *outcome {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.selected
}

// keepSelection returns the selection to use. That is never older than one already handed out, for
// a machine launched from the newer would look drifted from the older.
func (m *memo) keepSelection(next *outcome) *outcome {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := m.selected; last != nil {
		if last.began.After(next.began) {
			return last
		}
		next.resolved = samePointerIfEqual(last.resolved, next.resolved)
	}
	m.selected = next
	return next
}

func (m *memo) readyFor(selected *outcome, status json.RawMessage) *nodeclass.Resolved {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readyBase != selected || !bytes.Equal(m.readyStatus, status) {
		return nil
	}
	return m.ready
}

func (m *memo) keepReady(ready *nodeclass.Resolved, base *outcome, status json.RawMessage) *nodeclass.Resolved {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ready, m.readyBase, m.readyStatus = samePointerIfEqual(m.ready, ready), base, bytes.Clone(status)
	return m.ready
}

func samePointerIfEqual(last, next *nodeclass.Resolved) *nodeclass.Resolved {
	if reflect.DeepEqual(last, next) {
		return last
	}
	return next
}
