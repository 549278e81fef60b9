package bench

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
)

// plainStore has only the methods of the store contract, so each call for a record is a
// round trip of its own.
type plainStore struct{ store.Store }

func newKeys(b *testing.B, title, url string) {
	st := openStore(b, url)
	var keys atomic.Int64
	on := func(name string, st store.Store) contender {
		s := define(b, st, "order", stamp)
		return callers(name, 300, func() error {
			_, err := s.Once(strconv.FormatInt(keys.Add(1), 10)).Next(ctx)
			return err
		})
	}
	compare("Strict stamps on "+title+", each with a new idempotency key, 300 callers",
		one(on("idmint", st)), on("a round trip for each record", plainStore{st}))
}

func BenchmarkKeysOnRedis(b *testing.B)   { newKeys(b, "Redis", testserver.Redis(b).URL) }
func BenchmarkKeysOnSQLite(b *testing.B)  { newKeys(b, "SQLite", sqliteURL(b)) }
func BenchmarkKeysOnMySQL(b *testing.B)   { newKeys(b, "MySQL", testserver.MySQL(b).Fresh(b)) }
func BenchmarkKeysOnMariaDB(b *testing.B) { newKeys(b, "MariaDB", testserver.MariaDB(b).Fresh(b)) }
func BenchmarkKeysOnPostgreSQL(b *testing.B) {
	newKeys(b, "PostgreSQL", testserver.Postgres(b).Fresh(b))
}
