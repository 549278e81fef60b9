package redisstore

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/driver/redisconn"
	"github.com/idmint/idmint/store"
)

const (
	scanStep = 2000 // keys that one SCAN looks at
	pageSize = 128  // values in one pipeline
)

// space is one of the two sets of keys.
type space struct {
	pattern  func(prefix string) string
	redisKey func(key string) string
	keyOf    func(redisKey string) (string, bool)
}

func (s *redisStore) Counters(ctx context.Context, prefix, after string) iter.Seq2[store.Counter, error] {
	counters := space{counterPattern, counterKey, counterOf}
	return list(ctx, s, counters, prefix, after, func(key string, read *redis.StringCmd) (store.Counter, error) {
		value, err := s.number(counterKey(key), read.Val(), read.Err())
		return store.Counter{Key: key, Value: value}, err
	})
}

func (s *redisStore) Records(ctx context.Context, prefix, after string) iter.Seq2[store.Record, error] {
	records := space{recordPattern, recordKey, recordOf}
	return list(ctx, s, records, prefix, after, func(key string, read *redis.StringCmd) (store.Record, error) {
		value, err := read.Bytes()
		return store.Record{Key: key, Value: value}, err
	})
}

// list gathers all the keys first, because Redis keeps them in no order, and
// then reads their values a page at a time.
func list[T any](ctx context.Context, s *redisStore, in space, prefix, after string, entry func(string, *redis.StringCmd) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		keys, err := s.scan(ctx, in, prefix, after)
		if err != nil {
			yield(none, err)
			return
		}
		for page := range slices.Chunk(keys, pageSize) {
			reads, err := s.read(ctx, in, page)
			if err != nil {
				yield(none, err)
				return
			}
			for i, read := range reads {
				if errors.Is(read.Err(), redis.Nil) {
					continue
				}
				if e, err := entry(page[i], read); !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

// scan returns the wanted keys of every primary, sorted and each once.
func (s *redisStore) scan(ctx context.Context, in space, prefix, after string) ([]string, error) {
	primaries, err := s.primaries(ctx)
	if err != nil {
		return nil, err
	}
	before, err := s.topology(ctx, primaries)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, primary := range primaries {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			step, err := bounded(ctx, s, func(ctx context.Context) (*redis.ScanCmd, error) {
				cmd := primary.Scan(ctx, cursor, in.pattern(prefix), scanStep)
				return cmd, cmd.Err()
			})
			if err != nil {
				return nil, err
			}
			var found []string
			found, cursor = step.Val()
			for _, redisKey := range found {
				if key, ok := in.keyOf(redisKey); ok && strings.HasPrefix(key, prefix) && key > after {
					keys = append(keys, key)
				}
			}
		}
	}
	if after, err := s.topology(ctx, primaries); err != nil || after != before {
		return nil, cmp.Or(err, s.unsettled())
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

var (
	runID    = regexp.MustCompile(`run_id:\w+`)
	ownSlots = regexp.MustCompile(`myself.* connected(.*)`)
)

// topology says which processes hold which keys. A scan during which that changed
// can miss a key, and a move would then start that counter again. Where the user
// may not ask, it says nothing.
func (s *redisStore) topology(ctx context.Context, primaries []*redis.Client) (state string, err error) {
	_, cluster := s.conn.Client.(*redis.ClusterClient)
	for _, primary := range primaries {
		part, err := bounded(ctx, s, func(ctx context.Context) (string, error) {
			info, err := primary.Info(ctx, "server").Result()
			if info = runID.FindString(info); cluster {
				if slots := ownSlots.FindStringSubmatch(primary.ClusterNodes(ctx).Val()); slots != nil {
					info += slots[1]
				}
			}
			if refused(err) {
				err = nil
			}
			return info, err
		})
		if err != nil {
			return "", err
		}
		if strings.Contains(part, "[") { // a slot on its way
			return "", s.unsettled()
		}
		state += part
	}
	return state, nil
}

func (s *redisStore) unsettled() error {
	return fault.Unavailable.New("%s restarted, failed over or is moving a slot, so a list could miss keys: try again when it has settled", s)
}

// read leaves the errors that concern one key in that key's command.
func (s *redisStore) read(ctx context.Context, in space, keys []string) ([]*redis.StringCmd, error) {
	return bounded(ctx, s, func(ctx context.Context) (reads []*redis.StringCmd, err error) {
		pipe := s.conn.Client.Pipeline()
		for _, key := range keys {
			reads = append(reads, pipe.Get(ctx, in.redisKey(key)))
		}
		_, err = pipe.Exec(ctx)
		if err != nil && !ofOneKey(err) {
			return nil, err
		}
		for _, read := range reads {
			if err := read.Err(); err != nil && !ofOneKey(err) {
				return nil, err
			}
		}
		return reads, nil
	})
}

func ofOneKey(err error) bool {
	return errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE")
}

func (s *redisStore) primaries(ctx context.Context) ([]*redis.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	return s.conn.Primaries(ctx)
}

// bounded gives one step of a longer task its own time limit.
func bounded[T any](ctx context.Context, s *redisStore, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	return redisconn.Call(ctx, s.conn, func() (T, error) { return step(ctx) })
}
