package takeover

import (
	"context"
	"slices"
	"time"

	"github.com/idmint/idmint/internal/base/chance"
	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/kind"
)

// Before a finish, the tables are read this many times, this far apart.
const (
	looks     = 20
	lookEvery = 50 * time.Millisecond
)

// checkFinish refuses to finish what was never imported, or what the old generator is
// seen to use still. It cannot see one that is idle.
func (run *importing) checkFinish(ctx context.Context, plans []*tagPlan) error {
	if !slices.ContainsFunc(plans, func(p *tagPlan) bool { return p.Action != defined }) {
		return fault.NotFound.New("nothing in %s was imported from this %s: check the store, or import without --finish first", run.catalog.Backend, run.generator.title)
	}
	ending := map[string]*tagPlan{}
	for _, p := range plans {
		if p.Action == finished || p.Action == defined {
			ending[tagKey(p.Tag, run.ignoresCase)] = p
		}
	}
	for look := 0; look < looks && len(ending) > 0 && len(run.tables) > 0 && !run.DryRun; look++ {
		if err := chance.Sleep(ctx, lookEvery); err != nil {
			return fault.Unavailable.Or(err)
		}
		for _, t := range run.tables {
			if err := run.look(ctx, t, ending); err != nil {
				return err
			}
		}
	}
	return nil
}

// look reads a table again. A node reserves in the store before it moves a row, so a
// row that has moved past the store was moved by the old generator.
func (run *importing) look(ctx context.Context, t *table, ending map[string]*tagPlan) error {
	ctx, cancel := context.WithTimeout(ctx, tableTimeout)
	defer cancel()
	if err := t.readRows(ctx, run.generator, "''"); err != nil {
		return err
	}
	for _, r := range t.rows {
		p := ending[tagKey(r.tag, run.ignoresCase)]
		if p == nil || r.last <= p.rows[t].last {
			continue
		}
		sh, err := kind.Resolve(p.spec)
		var position int64
		if err == nil && p.was != nil {
			position, err = run.catalog.Position(ctx, p.was, "", "")
		}
		if err != nil {
			return err
		}
		if position < sh.OrdinalsUpTo(r.last) {
			return fault.Conflict.New("%s is still taking IDs for %q from %s, and would repeat idmint's: stop all its servers, and then finish", run.generator.title, r.tag, t.db.Name)
		}
		p.rows[t], p.Above = r, max(p.Above, r.last)
	}
	return nil
}
