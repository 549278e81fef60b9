package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// RedisMaster is the name under which RedisSentinel's primary is watched.
const RedisMaster = "main"

// RedisSentinel starts a primary, its replica, and one sentinel that fails over
// after three seconds of silence.
func RedisSentinel(tb testing.TB) *RedisGroup {
	tb.Helper()
	primary := redisNode(tb)
	replica := redisNode(tb, "--replicaof", "127.0.0.1", primary.Port)
	awaitRedis(tb, "the replica", replica.synced)

	config := filepath.Join(tb.TempDir(), "sentinel.conf")
	text := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]s 1\nsentinel down-after-milliseconds %[1]s 3000\nsentinel failover-timeout %[1]s 5000\n",
		RedisMaster, primary.Port)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	sentinel := startRedis(tb, []string{config, "--sentinel"}, nil)
	client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Address})
	defer client.Close()
	awaitRedis(tb, "the sentinel", func() error {
		replicas, err := client.Replicas(context.Background(), RedisMaster).Result()
		if err == nil && (len(replicas) == 0 || replicas[0]["master-link-status"] != "ok" || strings.Contains(replicas[0]["flags"], "disconnected")) {
			return errors.New("it has not found the replica")
		}
		return err
	})
	return &RedisGroup{
		URL:       "redis+sentinel://" + sentinel.Address + "/" + RedisMaster,
		Nodes:     []*RedisNode{primary, replica},
		Sentinels: []*RedisNode{sentinel},
	}
}
