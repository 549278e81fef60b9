// Package pair is the protocol of the witness: one store made of two, either of
// which may lose writes.
//
// Uniqueness rests on four rules, and on no timer.
//
//  1. A range is used only if the store and the witness both granted it to the same
//     call. Each side's records are read after that side's grant. So either side
//     alone is a whole proof that the range is new, if it has lost nothing.
//  2. A mirrored record is written to the store first, and acted on only once both
//     sides hold it. Each change raises its version, and is made to a value that both
//     held. So of two values, the higher version descends from the other; and if they
//     tie, the store has lost the witness's, which wins.
//  3. Every grant and write checks that the two are still paired, so that all nodes
//     ask the same witness.
//  4. Repairs only raise counters and versions, so they are harmless however late.
//
// The rest serves to notice a loss, and to bring the two sides level before the other
// one loses the same.
package pair

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/internal/backend/bulk"
	"github.com/idmint/idmint/internal/base/chance"
	"github.com/idmint/idmint/store"
)

// Options are a node's settings.
type Options struct {
	// Grace is how long the witness must have been away for the node to go on
	// without it. With 0 it never does.
	Grace time.Duration
	Log   *slog.Logger
}

// Pair is a store and its witness.
type Pair struct {
	store   store.Store
	witness side
	Options
	node string // tells this node's claims from others

	agreed atomic.Pointer[agreement]
	// inDoubt says that the witness or the pairing failed, and has not been seen to
	// work since.
	inDoubt atomic.Bool
	// graceUsed says that the witness has been away for longer than the grace.
	graceUsed atomic.Bool

	memory  memory
	alarms  alarms
	watcher watcher
}

func newPair(st, w store.Store, o Options) *Pair {
	o.Log = cmp.Or(o.Log, slog.Default())
	return &Pair{store: bulk.Share(st), witness: side{bulk.Share(w)}, Options: o, node: chance.Token(8), watcher: watcher{wake: make(chan struct{}, 1)}}
}

// Open pairs the two if they are not yet, and starts to watch them.
func Open(ctx context.Context, st, w store.Store, o Options) (*Pair, error) {
	p := newPair(st, w, o)
	if _, err := p.agree(ctx, starting); err != nil {
		return nil, err
	}
	p.startWatching()
	return p, nil
}

// alone reports whether the node issues from the store alone.
func (p *Pair) alone() bool { return p.graceUsed.Load() || p.agreed.Load().released }

// Warnings leaves out what can make one side lose writes, since the other makes up
// for that. It names what can make both lose the same ones.
func (p *Pair) Warnings(ctx context.Context) []string {
	warnings := p.store.Warnings(ctx)
	if p.alone() {
		return warnings
	}
	if len(warnings) == 0 || len(p.witness.Warnings(ctx)) == 0 {
		warnings = nil
	} else {
		warnings = append([]string{"The store and its witness can both lose writes, so IDs can repeat if both fail at once. Of the store:"}, warnings...)
	}
	if host := hostOf(p.store); host != "" && host == hostOf(p.witness) {
		warnings = append(warnings, "The store and its witness are on one server, so its failover or restore can repeat IDs: put the witness on another.")
	}
	if p.Grace > 0 {
		warnings = append(warnings, fmt.Sprintf("After %s without its witness this node goes on alone, and IDs can then repeat if the store loses data.", p.Grace))
	}
	return warnings
}

func hostOf(st store.Store) string {
	u, err := url.Parse(st.String())
	if err != nil {
		return ""
	}
	return u.Host
}

func (p *Pair) String() string { return fmt.Sprintf("%s witnessed by %s", p.store, p.witness) }

// Close ends the background work, and leaves both stores open.
func (p *Pair) Close() error {
	p.watcher.stop()
	return nil
}
