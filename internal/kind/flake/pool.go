package flake

import (
	"fmt"

	"github.com/idmint/idmint/internal/base/fault"
)

// pool is the machine numbers that a node may use.
type pool struct {
	first, size int64 // its worker numbers
	pinned      bool
	// fixed is the datacenter's place in a machine number. It has no bits unless
	// the datacenter is given.
	fixed      field
	datacenter int64
}

func newPool(l Layout, datacenter, worker *int64) (pool, error) {
	p := pool{size: l.Machines()}
	if datacenter != nil {
		f, ok := l.field("datacenter")
		if !ok {
			return pool{}, fault.Invalid.In("datacenter", "the layout %s has no datacenter field: give no datacenter, or use a layout that has one", l)
		}
		if *datacenter < 0 || *datacenter >= f.size() {
			return pool{}, fault.Invalid.In("datacenter", "datacenter %d does not fit the layout %s: use 0 to %d", *datacenter, l, f.size()-1)
		}
		if f.shift > l.sequence.shift {
			f.shift -= l.sequence.bits
		}
		p = pool{size: p.size >> f.bits, fixed: f, datacenter: *datacenter}
	}
	if worker != nil {
		if *worker < 0 || *worker >= p.size {
			return pool{}, fault.Invalid.In("worker", "worker %d%s does not fit the layout %s: use 0 to %d", *worker, p.place(), l, p.size-1)
		}
		p.first, p.size, p.pinned = *worker, 1, true
	}
	return p, nil
}

// machine returns the machine number at index i.
func (p pool) machine(i int64) int64 { return p.fixed.insert(p.first+i, p.datacenter) }

func (p pool) place() string {
	if p.fixed.bits == 0 {
		return ""
	}
	return fmt.Sprintf(" in datacenter %d", p.datacenter)
}

// taken is the error for a pool with no worker free before the given time.
func (p pool) taken(name string, until int64) error {
	if p.pinned {
		return fault.NoWorker.New("worker %d%s of %q is reserved until %s, by another node or an earlier run: "+
			"give each node its own worker, or pin none", p.first, p.place(), name, date(until))
	}
	return fault.NoWorker.New("no worker%s of %q is free, out of %d, before %s: "+
		"run fewer nodes, check their clocks, or use a layout with more worker bits", p.place(), name, p.size, date(until))
}
