package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/internal/stored/keys"
)

const (
	// checkEvery is how soon an open connection notices that its server became a replica.
	checkEvery = 5 * time.Second
	// maxChecked bounds the connections that are remembered, closed ones included.
	maxChecked = 256
)

// checkedConns remembers when each connection passed the check. It goes by the
// driver's connection, as a caller's pool does not say when it makes a new one.
type checkedConns struct {
	mu   sync.Mutex
	when map[any]time.Time
}

func (c *checkedConns) recent(id any) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.when[id]) < checkEvery
}

func (c *checkedConns) note(id any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.when == nil || len(c.when) >= maxChecked {
		c.when = map[any]time.Time{}
	}
	c.when[id] = time.Now()
}

// admit checks a connection that is new, or was not checked lately.
func (s *sqlStore) admit(ctx context.Context, conn Conn) error {
	if s.Check == nil {
		return nil
	}
	var id any
	_ = conn.Raw(func(driverConn any) error {
		if reflect.ValueOf(driverConn).Comparable() {
			id = driverConn
		}
		return nil
	})
	if s.checked.recent(id) {
		return nil
	}
	err := s.around(ctx, conn, false, s.check)
	if err == nil && id != nil {
		s.checked.note(id)
	}
	return err
}

// check refuses a server whose answers cannot be trusted.
func (s *sqlStore) check(ctx context.Context, conn Conn) error {
	if err := s.Check(ctx, conn); err != nil || s.Replica == nil {
		return err
	}
	if replica, err := s.Replica(ctx, conn); err != nil || !replica {
		return err
	}
	// A store in format 1 may always have run on such a server, and only gets a warning.
	var raw []byte
	err := conn.Row(ctx, "SELECT value FROM {records} WHERE name = ?", []byte(keys.Identity)).Scan(&raw)
	if err != nil && !errors.Is(err, sql.ErrNoRows) && !s.Diagnose(err).NoTable {
		return err
	}
	if identity.InFormat1(raw) {
		return nil
	}
	return fault.Unavailable.New("%s: %s", s.Name, s.replicaAdvice())
}

func (s *sqlStore) replicaAdvice() string {
	return "the server replicates from another, which can give the same IDs: connect to the primary. " +
		"If this server was promoted, " + s.EndReplication + "; if no node ever writes to the other, as in a ring, add replica=allow to the URL"
}
