package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/base/fault"
)

func (c *raiseCmd) skipAll(ctx context.Context, a *app) error {
	b, err := a.backend(ctx)
	if err != nil {
		return err
	}
	// A skip that quietly missed the restored store would let its IDs repeat.
	if a.node != nil && a.node.missing {
		return fault.NotFound.New("there is nothing to raise in %s: give the restored store with --store", a.node.store)
	}
	names, err := c.checkAll(ctx, a, b)
	if err != nil {
		return fmt.Errorf("%w (nothing was raised; to give each sequence its own number, raise them one by one)", err)
	}
	// Printing comes last, since a reader that goes away must not end the work.
	moved := a.skipProgress()
	defer moved.stop()
	raised := make([]idmint.Status, len(names))
	for i, name := range names {
		seq, err := skip(ctx, b, name, *c.Skip, idmint.SkipOptions{Force: c.Force, Progress: moved.next()})
		if err == nil {
			raised[i], err = seq.Status(ctx)
		}
		if err != nil {
			return fmt.Errorf("stopped at %q, after %d of %d sequences (running it again only widens the gaps): %w", name, i, len(names), err)
		}
		a.warnIfSpent(raised[i])
	}
	moved.stop()
	return a.printList(func(yield func(idmint.Status, error) bool) {
		for _, s := range raised {
			if !yield(s, nil) {
				return
			}
		}
	})
}

// checkAll returns the names of the sequences to skip, if every one can be skipped.
func (c *raiseCmd) checkAll(ctx context.Context, a *app, b backend) (names []string, _ error) {
	checked := a.stderr.progress("sequences checked", 0)
	defer checked.stop()
	for s, err := range b.List(ctx, idmint.Filter{}) {
		switch {
		case err != nil:
			return nil, err
		case s.Retired:
		case s.Error != "": // it may have counters, which would repeat if it were passed over
			return nil, fault.Unsafe.New("%s", s.Error)
		case counted(s.Spec.Kind):
			if _, err := skip(ctx, b, s.Name, *c.Skip, idmint.SkipOptions{Force: c.Force, DryRun: true}); err != nil {
				return nil, err
			}
			names = append(names, s.Name)
		}
		checked.Add(1)
	}
	return names, nil
}

func skip(ctx context.Context, b backend, name string, n int64, options idmint.SkipOptions) (sequence, error) {
	seq, err := b.Sequence(ctx, name)
	if err != nil {
		return nil, err
	}
	return seq, seq.SkipWith(ctx, n, options)
}

// skipNoteEvery is how often a skip reports where there is no terminal. The nodes
// are stopped until it ends, so whoever reads the log of a restore is waiting for it.
const skipNoteEvery = 5 * time.Second

// skipProgress counts the counters that one skip after another has moved on.
type skipProgress struct {
	*progress
	app   *app
	noted time.Time
}

func (a *app) skipProgress() *skipProgress {
	return &skipProgress{a.stderr.progress("counters moved on", 0), a, time.Now()}
}

// next returns the Progress of the next skip.
func (p *skipProgress) next() func(counters int64) {
	before := p.Load()
	return func(counters int64) {
		p.Store(before + counters)
		if !p.app.stderr.terminal && time.Since(p.noted) >= skipNoteEvery {
			p.noted = time.Now()
			p.app.notef("%s counters moved on so far", grouped(before+counters))
		}
	}
}
