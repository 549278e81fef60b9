package metrics

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/base/single"
)

const (
	healthTimeout = 2 * time.Second
	usageTimeout  = 20 * time.Second
	// maxWait is how long a caller waits for a new value when there is a recent
	// one. It is within the second that probes allow by default.
	maxWait = 750 * time.Millisecond
	// recent is the age up to which a value may stand in for a slow new one.
	recent = time.Minute
)

// Health returns the node's health as of the last second or so. However many
// callers ask, the store sees one probe at a time.
func (m *Metrics) Health() idmint.Health {
	return m.health.get(func() (idmint.Health, time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), healthTimeout)
		defer cancel()
		return m.mint.Health(ctx), time.Second
	})
}

// statuses returns the state of the store's first sequences and of those that
// this node has served, as far as the store tells it.
func (m *Metrics) statuses() []idmint.Status {
	return m.usage.get(func() ([]idmint.Status, time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), usageTimeout)
		defer cancel()
		start := time.Now()
		found := slices.Collect(maps.Values(m.readStatuses(ctx)))
		// The more they cost to read, the longer they are kept.
		return found, min(max(20*time.Since(start), time.Second), recent/2)
	})
}

func (m *Metrics) readStatuses(ctx context.Context) map[string]idmint.Status {
	found := map[string]idmint.Status{}
	for status, err := range m.mint.List(ctx, idmint.Filter{}) {
		if err != nil {
			return found
		}
		if found[status.Name] = status; len(found) == maxSeries {
			break
		}
	}
	for key := range m.allSeries() {
		if _, ok := found[key.name]; ok {
			continue
		}
		if seq, err := m.mint.Sequence(ctx, key.name); err == nil {
			if status, err := seq.Status(ctx); err == nil {
				found[key.name] = status
			}
		}
	}
	return found
}

// cached is a value that is slow to read. One goroutine reads it for everyone.
type cached[T any] struct {
	mu      sync.Mutex
	value   T
	expires time.Time
	reading single.Task[T]
}

// get returns the value, after a bounded wait for read if it has expired.
func (c *cached[T]) get(read func() (value T, life time.Duration)) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	overdue := time.Since(c.expires)
	if overdue < 0 {
		return c.value
	}
	var life time.Duration
	reading := c.reading.Start(&c.mu, func() (value T, _ error) {
		value, life = read()
		return value, nil
	}, func(value T, _ error) error {
		c.value, c.expires = value, time.Now().Add(life)
		return nil
	})
	wait := maxWait
	if overdue > recent {
		wait += healthTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	c.mu.Unlock()
	_ = reading.Wait(ctx) // the old value stands in for a slow one
	c.mu.Lock()
	return c.value
}
