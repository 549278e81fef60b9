package redisstore

import (
	"context"

	"github.com/idmint/idmint/internal/backend/bulk"
	"github.com/idmint/idmint/store"
)

var _ bulk.Driver = (*redisStore)(nil)

// GetEach sends a command for each key, so the keys may be on different servers.
func (s *redisStore) GetEach(ctx context.Context, keys []string) ([][]byte, error) {
	return s.conn.Pipeline(ctx, len(keys), func(i int) []any { return []any{"get", recordKey(keys[i])} })
}

func (s *redisStore) CreateEach(ctx context.Context, records []store.Record) ([]bool, error) {
	if err := s.refuseReplica(ctx); err != nil {
		return nil, err
	}
	replies, err := s.conn.Pipeline(ctx, len(records), func(i int) []any {
		return []any{"set", recordKey(records[i].Key), records[i].Value, "nx"}
	})
	created := make([]bool, len(replies))
	for i, reply := range replies {
		created[i] = string(reply) == "OK"
	}
	return created, err
}
