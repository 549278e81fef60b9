package metrics

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// unnamed is the label of the tokens that have no name.
const unnamed = "(unnamed)"

var takenDesc = prometheus.NewDesc("idmint_token_ids_total", "IDs handed out, by the name of the caller's token.", []string{"token", "sequence"}, nil)

type takerKey struct{ token, sequence string }

// takers counts IDs by token and sequence.
type takers struct {
	mu     sync.RWMutex
	counts map[takerKey]*atomic.Uint64
}

// Taken counts IDs that went to the token of a name.
func (m *Metrics) Taken(token, sequence string, ids int) {
	t, wanted := &m.takers, takerKey{cmp.Or(token, unnamed), sequence}
	t.mu.RLock()
	count := t.counts[t.labels(wanted)]
	t.mu.RUnlock()
	if count == nil {
		t.mu.Lock()
		key := t.labels(wanted)
		if count = t.counts[key]; count == nil {
			count = new(atomic.Uint64)
			t.counts[takerKey{strings.Clone(key.token), strings.Clone(key.sequence)}] = count
		}
		t.mu.Unlock()
	}
	count.Add(uint64(ids))
}

// labels bounds the keys. A new pair loses its sequence first, so that its token is still told.
func (t *takers) labels(key takerKey) takerKey {
	if len(t.counts) >= maxSeries && t.counts[key] == nil {
		key.sequence = others
	}
	if len(t.counts) >= 2*maxSeries && t.counts[key] == nil {
		key.token = others
	}
	return key
}

func (v view) collectTakers(out chan<- prometheus.Metric) {
	v.takers.mu.RLock()
	counts := maps.Clone(v.takers.counts)
	v.takers.mu.RUnlock()
	for key, count := range counts {
		if v.visible(key.sequence) {
			out <- prometheus.MustNewConstMetric(takenDesc, prometheus.CounterValue, float64(count.Load()), strings.ToValidUTF8(key.token, "?"), key.sequence)
		}
	}
}

// AccessLog shows how many lines an access log has lost.
func (m *Metrics) AccessLog(lost func() int64) {
	m.node.MustRegister(counter("idmint_access_log_lost_total", "Lines that the access log could not write.", lost))
}
