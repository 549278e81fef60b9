package testserver

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// RedisNode is one Redis process.
type RedisNode struct {
	*Process
	Address, Port string
	// Dir holds its files. SAVE writes dump.rdb there, and Start loads it.
	Dir string
	// Client talks to this process alone, without credentials or retries.
	Client *redis.Client
}

// RedisGroup is a single Redis, a Sentinel group or a Cluster.
type RedisGroup struct {
	URL string
	// Nodes hold the data. Those that started as primaries come first.
	Nodes     []*RedisNode
	Sentinels []*RedisNode
}

// Redis starts one server that saves nothing unless asked.
func Redis(tb testing.TB, extraArgs ...string) *RedisGroup {
	tb.Helper()
	node := redisNode(tb, extraArgs...)
	return &RedisGroup{URL: "redis://" + node.Address, Nodes: []*RedisNode{node}}
}

func redisNode(tb testing.TB, extraArgs ...string) *RedisNode {
	tb.Helper()
	return startRedis(tb, nil, append([]string{"--save", "", "--repl-diskless-sync-delay", "0"}, extraArgs...))
}

// startRedis puts the address between the two lists of arguments.
func startRedis(tb testing.TB, before, after []string) *RedisNode {
	tb.Helper()
	program := Program(tb, "redis-server", "redis-server")
	n := &RedisNode{Dir: tb.TempDir()}
	n.Address, n.Port = Address(tb)
	options := redis.Options{Addr: n.Address, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, ReadTimeout: startLimit}
	n.Client = redis.NewClient(new(options))
	tb.Cleanup(func() { n.Client.Close() })
	args := append(append(before, "--bind", "127.0.0.1", "--port", n.Port, "--dir", n.Dir), after...)
	n.Process = Run(tb, func() *exec.Cmd { return exec.Command(program, args...) }, func(ctx context.Context) error {
		// A client that was refused many times stops dialling for a second.
		client := redis.NewClient(new(options))
		defer client.Close()
		conn, err := client.Options().Dialer(ctx, "tcp", n.Address)
		if err != nil {
			return err
		}
		conn.Close()
		if err := client.Ping(ctx).Err(); !redis.IsAuthError(err) {
			return err
		}
		return nil
	})
	return n
}

// Info returns a field of INFO, or "" if the process does not give it in time.
func (n *RedisNode) Info(field string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, rest, _ := strings.Cut(n.Client.Info(ctx).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Primaries returns the nodes that now answer as primaries.
func (g *RedisGroup) Primaries() (primaries []*RedisNode) {
	for _, n := range g.Nodes {
		if n.running() && n.Info("role") == "master" {
			primaries = append(primaries, n)
		}
	}
	return primaries
}

// Fresh deletes every key and returns the URL.
func (g *RedisGroup) Fresh(tb testing.TB) string {
	tb.Helper()
	for _, n := range g.Nodes {
		if !n.running() {
			continue
		}
		if err := n.Client.FlushAll(context.Background()).Err(); err != nil && !redis.IsReadOnlyError(err) {
			tb.Fatal(err)
		}
	}
	return g.URL
}

// poll waits until step succeeds.
func poll(tb testing.TB, what string, step func() error) {
	tb.Helper()
	deadline := time.Now().Add(startLimit)
	for err := step(); err != nil; err = step() {
		if time.Now().After(deadline) {
			tb.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// synced says whether a replica has its primary's data.
func (n *RedisNode) synced() error {
	if n.Info("master_link_status") != "up" {
		return errors.New(n.Address + " has not synchronised")
	}
	return nil
}
