package sqlitestore_test

import (
	"os"
	"testing"

	"github.com/idmint/idmint/internal/driver/sqlstore/sqltest"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/sqlitestore"
)

func TestAuditTriggers(t *testing.T) {
	path := fresh(t)
	open.Must(t, path)
	db := pool(t, path, "")
	sqltest.Exec(t, db, "CREATE TABLE audit (name)")
	for _, table := range []string{"idmint_counters", "idmint_records"} {
		for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
			sqltest.Exec(t, db, "CREATE TRIGGER "+table+event+" AFTER "+event+" ON "+table+" BEGIN INSERT INTO audit VALUES (1), (2); END")
		}
	}
	sqltest.Counts(t, func() store.Store { return open.Must(t, path) })
}

func TestMeddlingTriggers(t *testing.T) {
	for _, c := range []struct{ when, event, does string }{
		{"BEFORE", "INSERT", "SELECT RAISE(IGNORE)"},
		{"BEFORE", "UPDATE", "SELECT RAISE(IGNORE)"},
		{"BEFORE", "DELETE", "SELECT RAISE(IGNORE)"},
		{"AFTER", "INSERT", "DELETE FROM TABLE_NAME"},
		{"AFTER", "UPDATE", "UPDATE TABLE_NAME SET value = OLD.value"},
	} {
		t.Run(c.when+c.event, func(t *testing.T) {
			path := fresh(t)
			sqltest.Meddled(t, open.Must(t, path), pool(t, path, ""), sqltest.Meddler{Event: c.event, Statements: []string{
				"CREATE TRIGGER on_TABLE_NAME " + c.when + " " + c.event + " ON TABLE_NAME BEGIN " + c.does + "; END",
			}})
		})
	}
}

func TestTemporaryTableIsNoStore(t *testing.T) {
	db := pool(t, fresh(t), "")
	st := borrow(t, db)
	sqltest.WantNext(t, st, 1)
	sqltest.Exec(t, db, "CREATE TEMP TABLE idmint_counters (name BLOB PRIMARY KEY, value BIGINT)")
	sqltest.WantNext(t, st, 2)
	sqltest.WantNext(t, borrow(t, db), 3)
}

func TestAttachedStore(t *testing.T) {
	path := fresh(t)
	sqltest.WantNext(t, open.Must(t, path), 1)
	db := pool(t, fresh(t), "")
	if _, err := db.Exec(`ATTACH ? AS "the ids?"`, path); err != nil {
		t.Fatal(err)
	}
	sqltest.WantNext(t, borrow(t, db), 2)
}

func TestSameValueIsWritten(t *testing.T) {
	path := fresh(t)
	st := open.Must(t, path)
	sqltest.WantSwap(t, st, "record", "", "a")
	var size int64
	for range 3 {
		log, err := os.Stat(path + "-wal")
		if err != nil || log.Size() <= size {
			t.Fatalf("the log did not grow beyond %d bytes (%v)", size, err)
		}
		size = log.Size()
		sqltest.WantSwap(t, st, "record", "a", "a")
	}
	for r, err := range st.Records(t.Context(), "", "") {
		if err != nil || r.Key != "record" {
			t.Errorf("the list has %q, %v", r.Key, err)
		}
	}
}

func TestBusyPool(t *testing.T) { sqltest.BusyPool(t, pool(t, fresh(t), ""), sqlitestore.New) }

func TestHealthWhileLocked(t *testing.T) {
	t.Parallel()
	path := fresh(t)
	mint, _ := sqltest.Counter(t, open.Must(t, path))
	sqltest.AwaitHealth(t, mint, "")
	rival := pool(t, path, "_pragma=busy_timeout(30000)")
	sqltest.Exec(t, rival, "BEGIN IMMEDIATE")
	sqltest.AwaitHealth(t, mint, "the database is locked")
	sqltest.Exec(t, rival, "ROLLBACK")
	sqltest.AwaitHealth(t, mint, "")
}
