package idmint

import (
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/internal/capacity"
	"github.com/idmint/idmint/internal/period"
)

// lingering is how long a series outlives its period, for calls under way and
// for small steps of the clock.
const lingering = time.Minute

type seriesKey struct {
	q             *sequence
	period, scope string
}

// seriesCache holds a node's series. When it is full, it puts out one that has
// not been used since the last look at it.
type seriesCache struct {
	mu     sync.RWMutex
	byKey  map[seriesKey]*series
	queue  []*series // those with a counter, in the order they are looked at
	pinned []*series // the others: one for each such sequence in use
	// floors keeps, for each sequence without scopes, what its last evicted series had seen.
	floors map[string]floor
	closed bool
}

type floor struct {
	key  string
	seen int64
}

func (c *seriesCache) get(q *sequence, periodKey, scope string) (*series, error) {
	key := seriesKey{q, periodKey, scope}
	c.mu.RLock()
	se := c.byKey[key]
	c.mu.RUnlock()
	if se != nil {
		return se, nil
	}
	se = newSeries(q, periodKey, scope)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if other := c.byKey[key]; other != nil {
		return other, nil
	}
	if c.byKey == nil {
		c.byKey, c.floors = map[seriesKey]*series{}, map[string]floor{}
	}
	c.makeRoom()
	if floor := c.floors[q.name]; floor.key == se.key {
		se.lane.Resume(floor.seen)
	}
	c.byKey[seriesKey{q, se.period, se.scope}] = se
	if q.spec.Kind.counted() {
		c.queue = append(c.queue, se)
	} else {
		c.pinned = append(c.pinned, se)
	}
	return se, nil
}

func (c *seriesCache) makeRoom() {
	for looks := 2 * len(c.queue); len(c.queue) >= capacity.Counters && looks > 0; looks-- {
		se := c.queue[0]
		c.queue[0], c.queue = nil, c.queue[1:]
		if se.used.Swap(false) || !c.putOut(se) {
			c.queue = append(c.queue, se)
		} else if se.scope == "" && se.key >= c.floors[se.q.name].key {
			c.floors[se.q.name] = floor{se.key, se.lane.Seen()}
		}
	}
}

// putOut ends a series unless a call is waiting on it.
func (c *seriesCache) putOut(se *series) bool {
	if !se.lane.Close(false) {
		return false
	}
	se.settle()
	delete(c.byKey, seriesKey{se.q, se.period, se.scope})
	return true
}

func (c *seriesCache) all() []*series {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Concat(c.queue, c.pinned)
}

// collect moves every count into the node's book, and puts out the series whose
// periods are over.
func (c *seriesCache) collect(m *Mint) {
	var now int64
	if m.clock.System() { // an injected clock is read only during calls
		now = m.clock.Now()
	}
	over := map[*series]bool{}
	for _, se := range c.all() {
		if se.q.readsClock {
			se.settle()
		} else {
			se.count(now)
		}
		if cur := se.q.current.Load(); cur != nil && cur.span.Key != se.period && !se.used.Swap(false) {
			if _, from, to, ok := period.Bounds(se.period, se.q.zone); ok {
				over[se] = max(cur.span.From-to, from-cur.span.To) > lingering.Milliseconds()
			}
		}
	}
	if len(over) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.queue = slices.DeleteFunc(c.queue, func(se *series) bool { return over[se] && c.putOut(se) })
	}
}

func (c *seriesCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, se := range slices.Concat(c.queue, c.pinned) {
		se.lane.Close(true)
		se.settle()
	}
	c.byKey, c.queue, c.pinned, c.closed = nil, nil, nil, true
}
