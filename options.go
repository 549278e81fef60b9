package idmint

import (
	"log/slog"
	"time"
)

// Option changes how [Open] sets up a node.
type Option func(*options)

type options struct {
	now                      func() time.Time
	log                      *slog.Logger
	node, datacenter, worker *int64
	noWitnessWarning         bool
	beside                   []OldDatabase
}

// WithClock has the node read the time from now in place of the system's clock.
// Time-outs and background work still follow the system's.
func WithClock(now func() time.Time) Option { return func(o *options) { o.now = now } }

// WithLogger sends the node's warnings to log in place of [slog.Default].
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// WithoutWitnessWarning keeps [Open] from warning that a store on a server has no
// witness. It is for a store that cannot lose writes, or a process that runs only briefly.
func WithoutWitnessWarning() Option { return func(o *options) { o.noWitnessWarning = true } }

// WithNode sets the number that {node} prints in a serial. The default comes from
// the host's name. Uniqueness does not depend on it.
func WithNode(n int) Option { return func(o *options) { o.node = new(int64(n)) } }

// WithDatacenter fixes the datacenter field of the node's snowflakes. Its worker
// number is then reserved within that datacenter.
func WithDatacenter(n int) Option { return func(o *options) { o.datacenter = new(int64(n)) } }

// WithWorker pins the worker number of the node's snowflakes. It is still reserved
// in the store, so a second node with the same number gets ErrNoWorker.
func WithWorker(n int) Option { return func(o *options) { o.worker = new(int64(n)) } }
