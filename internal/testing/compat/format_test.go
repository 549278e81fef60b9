package compat

import (
	"flag"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

var write = flag.Bool("write", false, "write the stores of testdata/format1 first; one that exists is refused")

func TestFormat1(t *testing.T) {
	for _, c := range []struct {
		name    string
		start   func(*testing.T) backend
		members int
	}{
		{"sqlite", sqliteBackend, 1},
		{"mysql", mysqlBackend, 1},
		{"mariadb", mariaDBBackend, 1},
		{"postgres", postgresBackend, 1},
		{"redis", func(t *testing.T) backend { return redisBackend(testserver.Redis(t)) }, 1},
		{"zookeeper", zooKeeperBackend, 1},
		{"etcd", etcdBackend, 1},
		{"group", sqliteBackend, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := setup{backend: c.start(t), members: c.members}
			dir := s.folder(t)
			report(t, carryOn(t, s.load(t, dir), readHistory(t, dir)))
			t.Run("upgrade", func(t *testing.T) { s.testUpgrade(t, dir) })
		})
	}
	t.Run("fence", testFence)
}

// folder returns where the test's store is kept.
func (s setup) folder(t *testing.T) string {
	dir := filepath.Join(root, "testdata", "format1", path.Base(t.Name()))
	if *write {
		s.write(t, dir)
	}
	return dir
}

func report(t *testing.T, surprises []string) {
	t.Helper()
	if len(surprises) > 0 {
		t.Errorf("the next IDs have changed:\n%s", strings.Join(surprises, "\n"))
	}
}

func testFence(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	s := setup{backend: sqliteBackend(t), members: 1, fence: new(redisBackend(server))}
	dir := s.folder(t)
	facts, redis := readHistory(t, dir), server.Nodes[0]

	t.Run("Redis has restarted", func(t *testing.T) {
		redis.Kill() // with -write, it is the primary that the windows name
		redis.Start()
		if len(carryOn(t, s.load(t, dir), facts)) == 0 {
			t.Error("the windows of another primary were used")
		}
	})
	t.Run("Redis has kept running", func(t *testing.T) {
		var surprises []string
		// A Redis that is slow for a moment is passed over, which rightly leaves a gap.
		for range 3 {
			at := s.load(t, dir)
			windows, err := redis.Client.Keys(t.Context(), "*").Result()
			must(t, err)
			for _, key := range windows {
				must(t, redis.Client.HSet(t.Context(), key, "primary", redis.Info("master_replid")).Err())
			}
			if surprises = carryOn(t, at, facts); len(surprises) == 0 {
				break
			}
		}
		report(t, surprises)
	})
	t.Run("upgrade", func(t *testing.T) { s.testUpgrade(t, dir) })
}
