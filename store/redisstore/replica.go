package redisstore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/driver/redisconn"
	"github.com/idmint/idmint/internal/stored/keys"
	"github.com/idmint/idmint/store"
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
// A Cluster's replicas pass every write on to their primary.
func (s *redisStore) refuseReplica(ctx context.Context) error {
	client, single := s.conn.Client.(*redis.Client)
	if last := s.role.checked.Load(); !single || s.conn.AllowReplica || last != nil && time.Since(*last) < roleCheckEvery {
		return nil
	}
	asked := time.Now()
	replica, err := redisconn.Call(ctx, s.conn, func() (bool, error) { return isReplica(ctx, client) })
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
	raw, err := s.Get(ctx, keys.Identity)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	var identity struct{ Format int }
	if json.Unmarshal(raw, &identity) == nil && identity.Format == 1 {
		return nil
	}
	return fault.Unavailable.New("%s %s", s, replicaAdvice)
}

// isReplica asks by HELLO, which no ACL forbids, and before Redis 6.2 by INFO.
// A server that refuses both is taken for a primary.
func isReplica(ctx context.Context, client *redis.Client) (bool, error) {
	hello, err := client.Do(ctx, "hello").Result()
	switch hello := hello.(type) {
	case []any:
		i := slices.Index(hello, "role")
		return i >= 0 && i+1 < len(hello) && hello[i+1] == "replica", nil
	case map[any]any: // a caller's client may speak RESP3
		return hello["role"] == "replica", nil
	}
	var info string
	if refused(err) {
		info, err = client.Info(ctx, "replication").Result()
	}
	if refused(err) {
		return false, nil
	}
	return strings.Contains(info, "role:slave"), err
}

// refused reports whether err is the server's answer.
func refused(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return answered
}
