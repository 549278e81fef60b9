// Package tally keeps the daily counts of issued IDs.
//
// A node collects counts in a Book and adds them to records in the store. A
// record remembers its latest writes by a random token, so a write whose reply
// was lost can be sent again without counting twice.
package tally

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/store"
)

const (
	// remembered is how many writes a record remembers.
	remembered = 64
	// maxPending is how many counts may wait before those of further scopes are
	// lost. Those of whole sequences have twice the room.
	maxPending = 100_000
	// maxUnclear is how many unanswered writes stop a book from starting more.
	maxUnclear = 16
	// A long flush has one writer for every perWorker counts, up to maxWorkers.
	perWorker, maxWorkers = 64, 8
)

// day is the record at keys.Tally.
type day struct {
	Issued int64    `json:"issued"`
	Writes []string `json:"writes"`
}

// write is one addition to one record.
type write struct {
	key, token string
	n          int64
	sentTo     store.Store   // the only store that it may be sent to again
	done       chan struct{} // closed when an attempt to send it ends
}

// Book holds the counts that a node has not written yet.
type Book struct {
	store store.Store

	mu      sync.Mutex
	pending map[string]int64
	queue   []string // the keys of pending, oldest first
	unclear []write
	sending map[chan struct{}]string // the keys of the writes under way
}

// NewBook returns an empty book for st.
func NewBook(st store.Store) *Book {
	return &Book{store: st, pending: map[string]int64{}, sending: map[chan struct{}]string{}}
}

// Add counts n IDs, for their scope and for the whole sequence. A negative n
// takes back IDs that no caller received.
func (b *Book) Add(name, scope, day string, n int64) {
	if n == 0 {
		return
	}
	b.add(keys.Tally(name, "", day), n, 2*maxPending)
	if scope != "" {
		b.add(keys.Tally(name, scope, day), n, maxPending)
	}
}

func (b *Book) add(key string, n int64, room int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, queued := b.pending[key]; !queued {
		if len(b.queue) >= room {
			return
		}
		b.queue = append(b.queue, key)
	}
	b.pending[key] += n
}

// next takes the oldest count out of the book.
func (b *Book) next() (w write, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 || len(b.unclear) >= maxUnclear {
		return w, false
	}
	w = write{key: b.queue[0], n: b.pending[b.queue[0]], token: chance.Token(4)}
	b.queue = b.queue[1:]
	delete(b.pending, w.key)
	return b.track(w), true
}

// Flush writes the counts whose keys start with prefix, and any write that went
// unanswered. What it cannot write stays for the next time.
func (b *Book) Flush(ctx context.Context, prefix string) error {
	b.mu.Lock()
	var wanted, others []string
	for _, key := range b.queue {
		if strings.HasPrefix(key, prefix) {
			wanted = append(wanted, key)
		} else {
			others = append(others, key)
		}
	}
	b.queue = append(wanted, others...)
	b.mu.Unlock()

	failed := b.resend(ctx)
	if _, composite := b.store.(draw.Composite); failed != nil && !composite {
		return failed
	}
	workers := min(len(wanted)/perWorker+1, maxWorkers)
	errs := make([]error, workers)
	var wg sync.WaitGroup
	for i := range workers {
		wg.Go(func() { errs[i] = b.flush(ctx, (len(wanted)+i)/workers) })
	}
	wg.Wait()
	if err := cmp.Or(failed, cmp.Or(errs...), b.await(ctx, prefix)); err != nil {
		return err
	}
	// Another ledger takes over from one that fails, but not its unanswered write.
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unclear) > 0 {
		return fmt.Errorf("%s did not confirm a write", b.unclear[0].sentTo)
	}
	return nil
}

// await lets the writes under prefix end that others have under way.
func (b *Book) await(ctx context.Context, prefix string) error {
	b.mu.Lock()
	var waits []chan struct{}
	for done, key := range b.sending {
		if strings.HasPrefix(key, prefix) {
			waits = append(waits, done)
		}
	}
	b.mu.Unlock()
	for _, done := range waits {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// resend repeats the unanswered writes until one fails again, and goes to the back.
func (b *Book) resend(ctx context.Context) error {
	for range maxUnclear + maxWorkers {
		b.mu.Lock()
		if len(b.unclear) == 0 {
			b.mu.Unlock()
			break
		}
		w := b.track(b.unclear[0])
		b.unclear = b.unclear[1:]
		b.mu.Unlock()
		if err := b.send(ctx, w.sentTo, w); err != nil {
			return err
		}
	}
	return nil
}

// track notes, with b.mu held, that w is about to be sent.
func (b *Book) track(w write) write {
	w.done = make(chan struct{})
	b.sending[w.done] = w.key
	return w
}

// flush writes up to n counts, each to the first ledger that has not failed.
func (b *Book) flush(ctx context.Context, n int) error {
	for to := ledgers(b.store); n > 0; {
		w, ok := b.next()
		if !ok {
			break
		}
		if err := b.send(ctx, to[0], w); err == nil {
			n--
		} else if to = to[1:]; len(to) == 0 {
			return err
		}
	}
	return nil
}

// send makes one write, and puts it back in the book if that fails.
func (b *Book) send(ctx context.Context, st store.Store, w write) (err error) {
	resent := w.sentTo != nil
	add := func() error {
		_, err := record.Change(ctx, st, w.key, func(d *day, _ bool) error {
			if slices.Contains(d.Writes, w.token) {
				return record.Keep
			}
			w.sentTo = st
			d.Issued += w.n
			d.Writes = append(d.Writes[max(len(d.Writes)-remembered+1, 0):], w.token)
			return nil
		})
		return err
	}
	if w.n != 0 {
		// The sooner a write is repeated, the surer the record is to remember it.
		if err = add(); err != nil && w.sentTo != nil && !resent {
			err = add()
		}
	}
	if err != nil && w.sentTo == nil {
		b.add(w.key, w.n, 2*maxPending)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil && w.sentTo != nil {
		b.unclear = append(b.unclear, w)
	}
	delete(b.sending, w.done)
	close(w.done)
	return err
}

func ledgers(st store.Store) []store.Store {
	if c, ok := st.(draw.Composite); ok {
		return c.Ledgers()
	}
	return []store.Store{st}
}

// Days returns what a scope issued on each day from first to last. An empty
// bound is open.
func Days(ctx context.Context, st store.Store, name, scope, first, last string) (map[string]int64, error) {
	prefix := keys.Tally(name, scope, "")
	after := prefix + first[:max(len(first)-1, 0)] // sorts just before the first day
	issued := map[string]int64{}
	for _, ledger := range ledgers(st) {
		for r, err := range ledger.Records(ctx, prefix, after) {
			if err != nil {
				return nil, err
			}
			date := strings.TrimPrefix(r.Key, prefix)
			if last != "" && date > last {
				break
			}
			d, err := record.Parse[day](r.Key, r.Value)
			if err != nil {
				return nil, err
			}
			if date >= first {
				issued[date] += d.Issued
			}
		}
	}
	return issued, nil
}

// Estimate returns what a scope issued on a few days, leaving out any ledger
// that does not answer.
func Estimate(ctx context.Context, st store.Store, name, scope string, days ...string) (issued int64) {
	for _, ledger := range ledgers(st) {
		for _, date := range days {
			d, err := record.Get[day](ctx, ledger, keys.Tally(name, scope, date))
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				break
			}
			issued += d.Issued
		}
	}
	return issued
}
