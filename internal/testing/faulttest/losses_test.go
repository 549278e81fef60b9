package faulttest

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// loss is one way in which Redis forgets what it acknowledged. It hits at least
// the key of the stream daily, and fails the test unless it can show that it did.
type loss struct {
	name  string
	start func(testing.TB) *testserver.RedisGroup
	// prepare, if set, fixes the state that Redis will go back to.
	prepare func(*target)
	strike  func(*target)
}

func single(tb testing.TB) *testserver.RedisGroup { return testserver.Redis(tb) }

func cluster(replicas int) func(testing.TB) *testserver.RedisGroup {
	return func(tb testing.TB) *testserver.RedisGroup { return testserver.RedisCluster(tb, replicas) }
}

var losses = []loss{
	{"old snapshot", single, (*target).save, (*target).restore},
	{"FLUSHALL", single, nil, (*target).flush},
	{"eviction", single, nil, (*target).evict},
	{"Sentinel failover", testserver.RedisSentinel, (*target).lag, (*target).failOver},
	{"Cluster failover", cluster(1), (*target).lag, (*target).failOver},
	{"abandoned slot move", cluster(0), nil, (*target).abandonMove},
}

// target is the key that counts the stream daily, and the primary that holds it.
type target struct {
	*testing.T
	group            *testserver.RedisGroup
	primary, replica *testserver.RedisNode
	key              string
}

func aim(t *testing.T, g *testserver.RedisGroup) *target {
	t.Helper()
	for _, primary := range g.Primaries() {
		for _, pattern := range []string{"icr:" + daily.name + ":*", "idmint:window:*:" + daily.name + "/*"} {
			if found := primary.Client.Keys(t.Context(), pattern).Val(); len(found) > 0 {
				return &target{T: t, group: g, primary: primary, key: found[0]}
			}
		}
	}
	t.Fatal("Redis is not counting")
	return nil
}

// position is how far a server has counted, as a store or as a fence.
func (x *target) position(n *testserver.RedisNode) int64 {
	x.Helper()
	var read *redis.StringCmd
	_, err := n.Client.Pipelined(x.Context(), func(p redis.Pipeliner) error {
		if n.Info("cluster_enabled") == "1" {
			p.ReadOnly(x.Context())
		}
		if strings.HasPrefix(x.key, "icr:") {
			read = p.Get(x.Context(), x.key)
		} else {
			read = p.HGet(x.Context(), x.key, "position")
		}
		return nil
	})
	if errors.Is(err, redis.Nil) { // between two windows
		return 0
	}
	check(x.T, err)
	position, err := read.Int64()
	check(x.T, err)
	return position
}

func (x *target) save() { check(x.T, x.primary.Client.Save(x.Context()).Err()) }

func (x *target) restore() {
	unsaved := x.primary.Info("rdb_changes_since_last_save")
	x.primary.Kill()
	x.primary.Start()
	if loaded := x.primary.Info("rdb_last_load_keys_loaded"); unsaved == "0" || loaded == "0" || unsaved == "" || loaded == "" {
		x.Fatalf("Redis lost %q changes and loaded %q keys: want some of each", unsaved, loaded)
	}
}

// erase runs commands with no other client's between them, and they must remove the key.
func (x *target) erase(commands func(redis.Pipeliner)) {
	x.Helper()
	var before, after *redis.IntCmd
	_, err := x.primary.Client.Pipelined(x.Context(), func(p redis.Pipeliner) error {
		before = p.Exists(x.Context(), x.key)
		commands(p)
		after = p.Exists(x.Context(), x.key)
		return nil
	})
	check(x.T, err)
	if before.Val() != 1 || after.Val() != 0 {
		x.Fatalf("the key was not lost: %v, then %v", before, after)
	}
}

func (x *target) flush() { x.erase(func(p redis.Pipeliner) { p.FlushAll(x.Context()) }) }

func (x *target) evict() {
	x.erase(func(p redis.Pipeliner) {
		p.ConfigSet(x.Context(), "maxmemory-policy", "allkeys-lru")
		p.ConfigSet(x.Context(), "maxmemory-eviction-tenacity", "100")
		p.ConfigSet(x.Context(), "maxmemory", "1")
		p.ConfigSet(x.Context(), "maxmemory", "0")
	})
	if evicted, _ := strconv.Atoi(x.primary.Info("evicted_keys")); evicted == 0 {
		x.Fatal("Redis evicted nothing")
	}
}

// lag cuts the primary's replica off, once that has every key.
func (x *target) lag() {
	for _, n := range x.group.Nodes {
		if n.Info("master_port") == x.primary.Port {
			x.replica = n
		}
	}
	written, _ := strconv.Atoi(x.primary.Info("master_repl_offset"))
	eventually(x.T, "the replica to catch up", func() bool {
		read, _ := strconv.Atoi(x.replica.Info("slave_repl_offset"))
		return read >= written
	})
	// The primary has no password, so a replica that sends one cannot reconnect.
	check(x.T, x.replica.Client.ConfigSet(x.Context(), "masterauth", "none").Err())
	check(x.T, x.replica.Client.ClientKillByFilter(x.Context(), "TYPE", "master").Err())
}

func (x *target) failOver() {
	if behind, ahead := x.position(x.replica), x.position(x.primary); behind >= ahead {
		x.Fatalf("the replica is at %d and its primary at %d: want it to lag", behind, ahead)
	}
	x.primary.Kill()
	eventually(x.T, "the replica's promotion", func() bool { return x.replica.Info("role") == "master" })
	for _, sentinel := range x.group.Sentinels {
		eventually(x.T, "the sentinel to name it", func() bool { return strings.Contains(sentinel.Info("master0"), x.replica.Address) })
	}
	if len(x.group.Sentinels) == 0 {
		for _, n := range x.group.Primaries() {
			eventually(x.T, "the cluster to agree", func() bool {
				// A line of CLUSTER NODES ends with the node's slots, if it has any.
				for line := range strings.Lines(n.Client.ClusterNodes(x.Context()).Val()) {
					if strings.Contains(line, x.primary.Address+"@") && strings.HasSuffix(line, "connected\n") {
						return strings.Contains(n.Client.ClusterInfo(x.Context()).Val(), "cluster_state:ok")
					}
				}
				return false
			})
		}
	}
}

// migrate starts to move the key's slot to another primary, and sends the key there.
func (x *target) migrate() (slot int64, to *testserver.RedisNode) {
	ctx, from := x.Context(), x.primary
	if to = x.group.Nodes[0]; to == from {
		to = x.group.Nodes[1]
	}
	slot, err := from.Client.ClusterKeySlot(ctx, x.key).Result()
	check(x.T, err)
	check(x.T, to.Client.Do(ctx, "cluster", "setslot", slot, "importing", from.Client.ClusterMyID(ctx).Val()).Err())
	check(x.T, from.Client.Do(ctx, "cluster", "setslot", slot, "migrating", to.Client.ClusterMyID(ctx).Val()).Err())
	for _, key := range from.Client.ClusterGetKeysInSlot(ctx, int(slot), 100).Val() {
		check(x.T, from.Client.Migrate(ctx, "127.0.0.1", to.Port, key, 0, patience).Err())
	}
	if len(from.Client.Keys(ctx, x.key).Val()) != 0 || len(to.Client.Keys(ctx, x.key).Val()) != 1 {
		x.Fatal("the key did not move")
	}
	return slot, to
}

// abandonMove strands the key on a primary that does not own its slot.
func (x *target) abandonMove() {
	slot, to := x.migrate()
	for _, n := range []*testserver.RedisNode{x.primary, to} {
		check(x.T, n.Client.Do(x.Context(), "cluster", "setslot", slot, "stable").Err())
	}
}

// finishMove gives the slot to the primary that has its key.
func (x *target) finishMove(slot int64, to *testserver.RedisNode) {
	id := to.Client.ClusterMyID(x.Context()).Val()
	for _, n := range append([]*testserver.RedisNode{to}, x.group.Nodes...) {
		check(x.T, n.Client.Do(x.Context(), "cluster", "setslot", slot, "node", id).Err())
	}
}
