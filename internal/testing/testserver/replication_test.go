package testserver

import (
	"database/sql"
	"testing"
)

type sqlServer interface {
	Fresh(testing.TB) string
	Here(string) string
	DB(testing.TB, string) *sql.DB
	Dump(testing.TB, string) []byte
	Restore(testing.TB, string, []byte)
}

type sqlReplica interface {
	sqlServer
	CatchUp(testing.TB)
	StopReplication(testing.TB)
	StartReplication(testing.TB)
	Promote(testing.TB)
}

// Tests of lost writes prove nothing unless these servers do lose them.
func TestSQLReplicasLoseWhatTheyMissed(t *testing.T) {
	Long(t)
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		primary := Postgres(t)
		loseWrites(t, primary, primary.Standby(t, false))
	})
	t.Run("MariaDB", func(t *testing.T) {
		t.Parallel()
		primary, replica := ReplicatedMariaDB(t, false)
		loseWrites(t, primary, replica)
	})
}

func loseWrites(t *testing.T, primary sqlServer, replica sqlReplica) {
	address := primary.Fresh(t)
	first, second := primary.DB(t, address), replica.DB(t, replica.Here(address))
	add := func(db *sql.DB) {
		_, err := db.Exec("INSERT INTO t VALUES (1)")
		must(t, err)
	}
	wantRows := func(db *sql.DB, want int) {
		t.Helper()
		var got int
		if err := db.QueryRow("SELECT COUNT(*) FROM t").Scan(&got); err != nil || got != want {
			t.Fatalf("got %d rows, %v, want %d", got, err, want)
		}
	}
	_, err := first.Exec("CREATE TABLE t (n INT)")
	must(t, err)
	dump := primary.Dump(t, address)
	replica.CatchUp(t)
	replica.StopReplication(t)
	add(first)
	wantRows(second, 0)
	replica.StartReplication(t)
	replica.CatchUp(t)
	wantRows(second, 1)

	replica.StopReplication(t)
	add(first)
	replica.Promote(t)
	wantRows(second, 1)
	add(second)
	wantRows(second, 2)
	primary.Restore(t, address, dump)
	wantRows(first, 0)
}
