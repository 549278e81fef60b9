package idmint

import (
	"context"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/catalog"
	"github.com/idmint/idmint/internal/issue"
)

// Raise makes later counter values exceed above, in the sequence's scope and in the
// period of its date or of today, to take over from an existing table. It never lowers a
// counter. Other nodes give up their blocks within ten seconds. A hidden sequence
// is refused, because its values follow no order. So is a gapless series that has
// issued a number.
func (s *Sequence) Raise(ctx context.Context, above int64) error {
	call, err := s.seq.Check(ctx, s.call, issue.Raises)
	if err != nil {
		return err
	}
	m := s.mint
	d, err := m.catalog.CheckRaise(ctx, s.seq.Definition().Name, above)
	if err != nil {
		return err
	}
	if d.Spec.Gapless {
		return s.raiseGapless(ctx, call, above)
	}
	_, err = m.node.Adopt(m.catalog.Raise(ctx, d, s.seq.Period(call), call.Scope, above))
	return err
}

// Skip moves every counter of the sequence on by n IDs, after its store was
// restored from a backup; n must exceed all that any one counter has reserved
// since, unused blocks included. It covers every scope and every period that a call can
// have reached, also those that the backup lacks. A skip that would spend a counter still in use is
// refused, and changes nothing. So is any skip of a gapless sequence.
func (s *Sequence) Skip(ctx context.Context, n int64) error { return s.SkipWith(ctx, n, SkipOptions{}) }

// SkipOptions changes what [Sequence.SkipWith] does.
type SkipOptions struct {
	// Force skips even if that spends a period.
	Force bool
	// DryRun only checks the skip.
	DryRun bool
	// Progress, if not nil, hears how many counters have been moved on.
	Progress func(counters int64)
}

// SkipWith is Skip with options.
func (s *Sequence) SkipWith(ctx context.Context, n int64, options SkipOptions) error {
	if s.call.Scope != "" {
		return fault.Invalid.In("scope", "a skip covers every scope: leave the scope out")
	}
	if s.call.Dated {
		return fault.Invalid.In("date", "a skip covers every period: leave the date out")
	}
	m := s.mint
	_, err := m.node.Adopt(m.catalog.Skip(ctx, s.seq.Definition().Name, n, catalog.SkipOptions(options)))
	return err
}
