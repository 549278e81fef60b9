package stats

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/internal/catalog"
	"github.com/idmint/idmint/internal/kind"
	"github.com/idmint/idmint/internal/kind/period"
	"github.com/idmint/idmint/store"
)

// Usage is idmint.Usage, which documents the fields and converts from it.
type Usage struct {
	Scope, Period            string
	Position, Reserved, Left int64
	Used                     float64
}

// Usage returns the state of one counter, or nil if the store has lost it.
func (r *Recorder) Usage(ctx context.Context, d *catalog.Definition, periodKey, scope string) (*Usage, error) {
	reserved, err := r.catalog.Position(ctx, d, periodKey, scope)
	if missing := errors.Is(err, store.ErrNotFound); missing && !d.Shape.Lazy() {
		return nil, nil
	} else if err != nil && !missing {
		return nil, err
	}
	return new(usage(d, periodKey, scope, reserved)), nil
}

func usage(d *catalog.Definition, periodKey, scope string, reserved int64) Usage {
	sh := d.Shape
	reserved = min(max(reserved, d.Skipped(periodKey)), sh.Limit)
	return Usage{
		Scope: scope, Period: period.Spell(periodKey), Position: sh.Value(reserved),
		Reserved: reserved, Left: sh.Limit - reserved, Used: float64(reserved) / float64(sh.Limit),
	}
}

// RunsOut returns when a counter with so many IDs left will be spent at a rate, if that
// is within its period and before the year 10000.
func RunsOut(sh *kind.Shape, periodKey string, left int64, rate float64, now int64) (_ time.Time, ok bool) {
	if left == 0 {
		return kind.UTC(now), true
	}
	horizon := min(sh.Until, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	if _, _, end, ok := period.Bounds(periodKey, sh.Zone); ok && periodKey != "" {
		horizon = min(horizon, end)
	}
	lasts := float64(left) / rate * 1000
	if lasts >= float64(horizon-now) {
		return time.Time{}, false
	}
	return kind.UTC(now + int64(lasts)).Truncate(time.Second), true
}
