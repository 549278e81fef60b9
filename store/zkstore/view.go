package zkstore

import (
	"context"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
)

// A view names the session, if any, whose reads are fresh enough for one task.
//
// A server answers reads from its own copy, which a sync or a write brings up to
// date. A session then never reads an older state, on whichever server. But when
// it expires the client starts another by itself, perhaps on a server that lags.
type view struct{ session atomic.Int64 }

// read runs f in a session that is up to date for v, and tries again if that session ends.
func read[T any](ctx context.Context, k *kv, v *view, f func() (T, error)) (T, error) {
	var result T
	err := k.call(ctx, repeatable, func() error {
		return k.inSession(v, func() (err error) {
			result, err = f()
			return err
		})
	})
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

// inSession runs read in a session that is up to date, after a sync if need be.
// If the session ends meanwhile it returns an error that is repeatable.
func (k *kv) inSession(v *view, read func() error) error {
	session := k.conn.SessionID() // 0 between sessions
	if session == 0 || session != v.session.Load() {
		if _, err := k.conn.Sync(k.root); err != nil {
			return err
		}
	}
	err := read()
	if err == nil && (session == 0 || session != k.conn.SessionID()) {
		return zk.ErrSessionExpired
	}
	if err == nil {
		v.session.Store(session)
	}
	return err
}
