package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/fault"
)

type raiseCmd struct {
	Name  *string `arg:"" optional:"" help:"The sequence."`
	Above *int64  `placeholder:"N" help:"Make later counter values exceed N, in the current period."`
	Skip  *int64  `placeholder:"N" help:"Move every counter on by N IDs, after a restore. Stop the nodes first."`
	All   bool    `help:"With --skip: every sequence that has a counter and is not retired."`
	Scope string  `placeholder:"SCOPE" help:"With --above: the shop or tenant."`
}

func (raiseCmd) Help() string {
	return `Use --above to take over from an existing table, and --skip after the store was restored from a backup. Neither lowers anything.

Examples:

  idmint raise user --above 48210377
  idmint raise invoice --scope berlin --above 1200
  idmint raise --all --skip 1000000`
}

func (c *raiseCmd) check() error {
	switch {
	case (c.Above == nil) == (c.Skip == nil):
		return fault.Invalid.New("raise takes one of --above and --skip: give --above N to take over from a table, or --skip N after a restore")
	case c.All == (c.Name != nil):
		return fault.Invalid.New("raise takes one of a name and --all: write idmint raise NAME, or idmint raise --all --skip N")
	case c.All && c.Above != nil:
		return fault.Invalid.New("--above is a value of one sequence: name it in place of --all")
	case c.Skip != nil && c.Scope != "":
		return fault.Invalid.New("a skip covers every scope: leave --scope out")
	case c.Skip != nil && *c.Skip == 0:
		return fault.Invalid.New("cannot skip 0 IDs: give 1 or more")
	}
	return nil
}

func (c *raiseCmd) Run(ctx context.Context, a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.All {
		return skipAll(ctx, a, *c.Skip)
	}
	_, seq, err := a.find(ctx, *c.Name)
	if err != nil {
		return err
	}
	if seq = seq.Scope(c.Scope); c.Above != nil {
		err = seq.Raise(ctx, *c.Above)
	} else {
		err = seq.Skip(ctx, *c.Skip)
	}
	if err != nil {
		return err
	}
	status, err := seq.Status(ctx)
	if err != nil {
		return err
	}
	a.warnIfSpent(status)
	return a.printStatus(status)
}

func (a *app) warnIfSpent(s idmint.Status) {
	if s.Usage != nil && s.Usage.Left == 0 {
		a.warnf("the current counter of %q is now spent", s.Name)
	}
}

func skipAll(ctx context.Context, a *app, n int64) error {
	b, err := a.backend(ctx)
	if err != nil {
		return err
	}
	// A skip that quietly missed the restored store would let its IDs repeat.
	if a.node != nil && a.node.missing {
		return fault.NotFound.New("there is nothing to raise in %s: give the restored store with --store", a.node.store)
	}
	var names []string
	for s, err := range b.List(ctx, idmint.Filter{}) {
		switch {
		case err != nil:
			return err
		case s.Retired || !counted(s.Spec.Kind):
		case cmp.Or(s.Spec.Reset, idmint.Never) == idmint.Never && n >= s.Capacity:
			return fault.Invalid.New("skipping %s IDs would spend %q, which has %s in all, so nothing was raised: skip fewer, or raise the sequences one by one",
				grouped(n), s.Name, grouped(s.Capacity))
		default:
			names = append(names, s.Name)
		}
	}
	// Printing comes last, since a reader that goes away must not end the work.
	done := a.stderr.progress("sequences", int64(len(names)))
	defer done.stop()
	raised := make([]idmint.Status, len(names))
	for i, name := range names {
		if raised[i], err = skip(ctx, b, name, n); err != nil {
			return fmt.Errorf("stopped at %q, after %d of %d sequences (running it again only widens the gaps): %w", name, i, len(names), err)
		}
		a.warnIfSpent(raised[i])
		done.Add(1)
	}
	done.stop()
	return a.printList(func(yield func(idmint.Status, error) bool) {
		for _, s := range raised {
			if !yield(s, nil) {
				return
			}
		}
	})
}

func skip(ctx context.Context, b backend, name string, n int64) (idmint.Status, error) {
	seq, err := b.Sequence(ctx, name)
	if err == nil {
		err = seq.Skip(ctx, n)
	}
	if err != nil {
		return idmint.Status{}, err
	}
	return seq.Status(ctx)
}
