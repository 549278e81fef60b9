package idmint

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/clock"
	"github.com/idmint/idmint/internal/draw"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/identity"
	"github.com/idmint/idmint/internal/keys"
	"github.com/idmint/idmint/internal/record"
	"github.com/idmint/idmint/internal/tally"
	"github.com/idmint/idmint/internal/transfer"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/stripe"
)

// tallyEvery is how often a node writes its counts.
const tallyEvery = 5 * time.Second

// Mint is one node's connection to the sequences in a store. It is safe for
// concurrent use, and a process needs only one.
type Mint struct {
	options
	store   store.Store
	group   store.Store // set if Open made it from a lone member, and must close it
	striped bool
	clock   *clock.Clock
	host    int64 // the source of {node} without WithNode

	life    context.Context // of background work
	end     context.CancelFunc
	closed  atomic.Bool
	book    *tally.Book
	tallied chan struct{} // closed when keepTallies has ended
	series  seriesCache
	sweeper sweeper

	// A sequence stays here while a caller or a cached series refers to it.
	mu        sync.RWMutex
	sequences map[string]weak.Pointer[sequence]

	identity identity.Reader
	verdict  atomic.Pointer[verdict]
	limit    atomic.Pointer[limit]

	reservations, clockSteps, wentBack atomic.Int64
}

// Open starts a node on st, and logs a warning if the store's settings can lose
// writes. The caller closes the Mint, and then the store.
func Open(ctx context.Context, st store.Store, opts ...Option) (*Mint, error) {
	m := &Mint{store: st, sequences: map[string]weak.Pointer[sequence]{}, tallied: make(chan struct{})}
	for _, opt := range opts {
		opt(&m.options)
	}
	if m.node != nil && *m.node < 0 {
		return nil, fault.Invalid.In("node", "the node's number is %d: use 0 or more", *m.node)
	}
	if err := m.join(ctx); err != nil {
		return nil, m.storeError(err)
	}
	m.log = cmp.Or(m.log, slog.Default())
	m.clock = clock.New(m.now, func(back time.Duration) {
		m.clockSteps.Add(1)
		if back > clock.MaxAbsorbed {
			m.log.Warn("the clock stepped back: IDs stay unique, but their order breaks once", "by", back)
		}
	})
	host, _ := os.Hostname() // any number will do
	m.host = int64(crc32.ChecksumIEEE([]byte(host)))
	m.book = tally.NewBook(m.store)
	m.life, m.end = context.WithCancel(context.Background())
	for _, warning := range m.warnings(ctx) {
		m.log.Warn(warning)
	}
	m.sweeper.start(m)
	go m.keepTallies(tallyEvery - chance.Below(tallyEvery/5)) // nodes must not write in step
	return m, nil
}

// join checks the store's identity, and has a lone member of a group keep to its
// stripe.
func (m *Mint) join(ctx context.Context) error {
	id, err := identity.Load(ctx, m.store)
	if err = cmp.Or(err, id.Usable(m.store)); err != nil {
		return err
	}
	m.striped = id.Stripe != nil
	if _, composite := m.store.(draw.Composite); m.striped && !composite {
		if m.group, err = stripe.Open(ctx, m.store); err != nil {
			return err
		}
		m.store = m.group
	}
	m.verdict.Store(&verdict{at: time.Now()})
	return nil
}

// limit is a context that the reservations of one moment share.
type limit struct {
	ctx    context.Context
	cancel context.CancelFunc // unused: the deadline or the Mint's end releases it
	made   time.Time
}

// timeLimit returns a context that ends in about store.Timeout. It is shared, since a
// timer for each reservation would slow a lone caller on Redis.
func (m *Mint) timeLimit() context.Context {
	l := m.limit.Load()
	if l == nil || time.Since(l.made) > store.Timeout/50 {
		l = &limit{made: time.Now()}
		l.ctx, l.cancel = context.WithTimeout(m.life, store.Timeout)
		m.limit.Store(l)
	}
	return l.ctx
}

// verdict is what the store's identity last said of issuing from it.
type verdict struct {
	at  time.Time
	err error
}

// refusal returns the reason to stop using a store that was moved or striped
// under a running node. Its answer is at most a second old while the store is up.
func (m *Mint) refusal(ctx context.Context) error {
	if m.closed.Load() {
		return errClosed
	}
	last := m.verdict.Load()
	if time.Since(last.at) < time.Second {
		return last.err
	}
	if err := m.probe(ctx); err == nil || errors.Is(err, ErrUnsafeStore) {
		return err
	}
	return last.err
}

// probe reads the store's identity afresh.
func (m *Mint) probe(ctx context.Context) error {
	id, err := record.Get[identity.Identity](ctx, m.store, keys.Identity)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return m.storeError(err)
	}
	err = m.usable(id, m.store)
	m.verdict.Store(&verdict{at: time.Now(), err: err})
	return err
}

func (m *Mint) usable(id identity.Identity, st store.Store) error {
	if err := id.Usable(st); err != nil || id.Stripe == nil || m.striped {
		return err
	}
	return fault.Unsafe.New("%s has joined a group since this node started: restart the node", st)
}

// keepTallies writes the counts every few seconds. It also wakes at each quarter
// hour, which is when a day can end for the sequences that do not read the clock.
func (m *Mint) keepTallies(every time.Duration) {
	var writing sync.WaitGroup
	defer close(m.tallied)
	defer writing.Wait()
	var busy atomic.Bool
	for {
		const quarter = 15 * time.Minute
		pause := min(every, time.Until(time.Now().Truncate(quarter).Add(quarter)))
		if chance.Sleep(m.life, pause) != nil {
			return
		}
		m.series.collect(m)
		if pause == every && busy.CompareAndSwap(false, true) { // a store that hangs must not delay the end of a day
			writing.Go(func() {
				defer busy.Store(false)
				_ = m.book.Flush(m.life, "") // what fails stays in the book
			})
		}
	}
}

// Close writes the node's counts of issued IDs and ends its background work. It
// leaves the store open. Unused blocks become gaps. It gives up at the first write
// that fails, and then the error means only that the statistics will lack some IDs.
func (m *Mint) Close() error {
	if m.closed.Swap(true) {
		return nil
	}
	for _, q := range m.known() {
		q.close()
	}
	m.series.close()
	m.sweeper.finish(m.end)
	<-m.tallied
	err := m.book.Flush(context.Background(), "")
	if m.group != nil {
		err = errors.Join(err, m.group.Close())
	}
	if err != nil {
		return fault.Unavailable.New("the counts of issued IDs could not be written to %s: %w", m.store, err)
	}
	return nil
}

// Move copies everything in one store to an empty one, and marks the old store so
// that it refuses every node. Nodes that still run get errors, and repeat no ID; if
// the old store was ever in format 1, Move waits 10 seconds for nodes of those
// releases to notice. If it is interrupted, neither store serves until it has been run
// again with the same two. progress, if not nil, hears how many entries have been copied.
func Move(ctx context.Context, from, to store.Store, progress func(copied int64)) error {
	return fault.Unavailable.Or(transfer.Move(ctx, from, to, progress))
}

// Upgrade marks a store in format 1 as format 2, which newer features need, and reports
// whether it changed anything. Releases that know only format 1 refuse the store from
// then on. Give one store without its fence, or every member of a group.
func Upgrade(ctx context.Context, stores ...store.Store) (changed bool, err error) {
	return transfer.Upgrade(ctx, stores)
}
