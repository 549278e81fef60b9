package idmint

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/period"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/store"
)

const (
	// A node sweeps a sequence's old counters when it enters a period, and the
	// idempotency records when it writes one, but no more often than this.
	sweepPeriodsEvery = time.Minute
	sweepAnswersEvery = 10 * time.Minute
	// keepNotice is how long a node must have known that a sequence got a keep
	// before it drops anything. Nodes of a format 1 release read the dropped periods
	// only once they know of the keep.
	keepNotice = time.Minute
	// sweepBatch is how many counters are dropped under one change of the mark.
	sweepBatch = 5000
	// sweepWidth is how many deletions are under way at once. Keys are written by many
	// callers at once, and one deletion at a time would fall behind them.
	sweepWidth = 64
	// sweepQueue is how many sweeps may wait. One that finds no room is made up
	// for by a later one.
	sweepQueue = 1024
	// sweepGrace is how long Close lets sweeps go on, so that one-shot commands
	// do their share.
	sweepGrace = 2 * time.Second
)

// sweeper tidies up in the background, one job at a time.
type sweeper struct {
	mint      *Mint
	jobs      chan func() error
	closing   chan struct{}
	done      chan struct{}
	answersAt atomic.Int64
}

func (w *sweeper) start(m *Mint) {
	w.mint, w.jobs = m, make(chan func() error, sweepQueue)
	w.closing, w.done = make(chan struct{}), make(chan struct{})
	go w.run()
}

func (w *sweeper) run() {
	defer close(w.done)
	for m := w.mint; ; {
		select {
		case job := <-w.jobs:
			if err := job(); err != nil && m.life.Err() == nil {
				m.log.Warn("a sweep failed, and a later one will make up for it", "error", err)
			}
		case <-w.closing:
			if len(w.jobs) == 0 {
				return
			}
		}
	}
}

// finish gives the jobs a moment, then calls stop, after which they fail at once.
func (w *sweeper) finish(stop func()) {
	close(w.closing)
	timer := time.NewTimer(sweepGrace)
	defer timer.Stop()
	select {
	case <-w.done:
	case <-timer.C:
	}
	stop()
	<-w.done
}

// every queues a job unless the time in last is within the interval of now.
func (w *sweeper) every(interval time.Duration, last *atomic.Int64, now int64, job func() error) {
	if at := last.Load(); !within(interval, at, now) && last.CompareAndSwap(at, now) {
		w.queue(job)
	}
}

// queue reports whether there was room for the job.
func (w *sweeper) queue(job func() error) bool {
	select {
	case w.jobs <- job:
		return true
	default:
		return false
	}
}

func within(d time.Duration, a, b int64) bool { return max(a-b, b-a) < d.Milliseconds() }

func (w *sweeper) periods(q *sequence) {
	now := w.mint.clock.Now()
	w.every(sweepPeriodsEvery, &q.sweptAt, now, func() error { return q.sweep(w.mint.life, now) })
}

func (w *sweeper) answers(now int64) {
	w.every(sweepAnswersEvery, &w.answersAt, now, func() error { return w.mint.sweepAnswers(w.mint.life, now) })
}

// expired reports whether d allows a period's counters to be dropped.
func (q *sequence) expired(d *definition, periodKey string, now int64) bool {
	if r := q.rules.Load(); d.NewKeep != 0 && (d.NewKeep != r.NewKeep || time.Since(r.keptSince) < keepNotice) {
		return false
	}
	_, _, end, ok := period.Bounds(periodKey, q.zone)
	return d.Dropped.has(periodKey) || ok && d.Spec.Keep != Forever && now-end >= d.Spec.Keep.Milliseconds()
}

// sweep drops the counters that have outlived the sequence's keep. It marks only
// periods that really have one, so that a clock far ahead does not close those that
// have yet to come.
func (q *sequence) sweep(ctx context.Context, now int64) error {
	d := q.rules.Load().definition
	var batch []string
	for c, err := range q.mint.store.Counters(ctx, keys.Counters(q.name), "") {
		if err != nil {
			return err
		}
		_, periodKey, _ := keys.SplitCounter(c.Key)
		if periodKey == "" { // left by a rival definition that lost
			continue
		}
		if !q.expired(&d, periodKey, now) {
			break
		}
		if batch = append(batch, c.Key); len(batch) == sweepBatch {
			if err := q.drop(ctx, batch, now); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return q.drop(ctx, batch, now)
}

var errKeepChanged = errors.New("keep was lengthened meanwhile")

// drop marks and deletes counters, given in order.
func (q *sequence) drop(ctx context.Context, counters []string, now int64) error {
	if len(counters) == 0 {
		return nil
	}
	m := q.mint
	d, err := m.edit(ctx, q.name, func(d *definition) error {
		for _, key := range counters {
			_, periodKey, _ := keys.SplitCounter(key)
			if !q.expired(d, periodKey, now) {
				return errKeepChanged
			}
			d.Dropped = d.Dropped.with(periodKey)
		}
		d.NewKeep = 0
		return nil
	})
	if err != nil {
		return err
	}
	q.follow(d, nil)
	for _, key := range counters {
		if err := timed(ctx, func(ctx context.Context) error { return m.store.Drop(ctx, key) }); err != nil {
			return err
		}
	}
	return nil
}

// sweepAnswers deletes expired idempotency records, unless another node just has.
func (m *Mint) sweepAnswers(ctx context.Context, now int64) error {
	ours := false
	_, err := record.Change(ctx, m.store, keys.AnswerSweep, func(at *int64, _ bool) error {
		if ours = !within(sweepAnswersEvery, *at, now); !ours {
			return record.Keep
		}
		*at = now
		return nil
	})
	if err != nil || !ours {
		return err
	}
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(sweepWidth)
	for r, err := range m.store.Records(ctx, keys.Answers, "") {
		if err != nil || ctx.Err() != nil {
			return cmp.Or(deletes.Wait(), err)
		}
		if a, err := record.Parse[answer](r.Key, r.Value); err != nil || a.Expires > now {
			continue
		}
		deletes.Go(func() error {
			err := timed(ctx, func(ctx context.Context) error { return m.store.Swap(ctx, r.Key, r.Value, nil) })
			if errors.Is(err, store.ErrChanged) {
				return nil
			}
			return err
		})
	}
	return deletes.Wait()
}

// timed gives one call to the store its time limit.
func timed(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	return call(ctx)
}
