package redisconn

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// primaries returns a client for each primary, in the order of their addresses.
func (c *Conn) primaries(ctx context.Context) ([]*redis.Client, error) {
	if single, ok := c.Client.(*redis.Client); ok {
		return []*redis.Client{single}, nil
	}
	return Step(ctx, c, func(ctx context.Context) (all []*redis.Client, err error) {
		var mu sync.Mutex
		err = c.Client.(*redis.ClusterClient).ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, primary)
			return nil
		})
		slices.SortFunc(all, func(a, b *redis.Client) int { return strings.Compare(a.Options().Addr, b.Options().Addr) })
		return all, err
	})
}

// IsReplica reports whether writes go to a replica. In a Cluster they never do, as its
// replicas pass every write on to their primary.
func (c *Conn) IsReplica(ctx context.Context) (bool, error) {
	client, single := c.Client.(*redis.Client)
	if !single {
		return false, nil
	}
	return Call(ctx, c, func() (bool, error) { return isReplica(ctx, client) })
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
	if Refused(err) {
		info, err = client.Info(ctx, "replication").Result()
	}
	if Refused(err) {
		return false, nil
	}
	return strings.Contains(info, "role:slave"), err
}

// Settings returns what each primary tells of its state, and of the settings that match.
func (c *Conn) Settings(ctx context.Context, patterns ...string) (all []map[string]string) {
	primaries, _ := c.primaries(ctx)
	for _, primary := range primaries {
		settings, _ := Step(ctx, c, func(ctx context.Context) (map[string]string, error) { return readSettings(ctx, primary, patterns), nil })
		all = append(all, settings)
	}
	return all
}

// readSettings asks both INFO and CONFIG, since hosted servers forbid one or the other.
func readSettings(ctx context.Context, primary *redis.Client, patterns []string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(primary.Info(ctx).Val()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		settings[name] = value
	}
	for _, pattern := range patterns {
		maps.Copy(settings, primary.ConfigGet(ctx, pattern).Val())
	}
	return settings
}
