package redisstore

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/stored/identity"
	"github.com/idmint/idmint/internal/stored/keys"
	"github.com/idmint/idmint/internal/stored/record"
)

// roleCheckEvery is how soon a node notices that its server became a replica.
// To ask in every script would cost more than the reservation.
const roleCheckEvery = time.Second

const replicaAdvice = "is a replica that takes writes, so it and its primary can give the same IDs: connect to the primary, " +
	"or if no node ever writes to the primary, add replica=allow to the URL"

// role is what was last learned of the server's part in replication.
type role struct {
	checked atomic.Pointer[time.Time]
	replica atomic.Bool
}

// refuseReplica comes before each write, for a replica with replica-read-only no.
func (s *redisStore) refuseReplica(ctx context.Context) error {
	if last := s.role.checked.Load(); s.conn.AllowReplica || last != nil && time.Since(*last) < roleCheckEvery {
		return nil
	}
	asked := time.Now()
	replica, err := s.conn.IsReplica(ctx)
	if err == nil && replica {
		err = s.admitReplica(ctx)
	}
	if err == nil {
		s.role.replica.Store(replica)
		s.role.checked.Store(&asked)
	}
	return err
}

// admitReplica lets only a store in format 1 go on, with a warning, as it may
// always have run there.
func (s *redisStore) admitReplica(ctx context.Context) error {
	if err := s.delete(ctx, probeKey); err != nil {
		return err // it takes no writes after all
	}
	if raw, err := record.Held(ctx, s, keys.Identity); err != nil || identity.InFormat1(raw) {
		return err
	}
	return fault.Unavailable.New("%s %s", s, replicaAdvice)
}
