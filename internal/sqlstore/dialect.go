package sqlstore

import (
	"context"
	"database/sql"

	"github.com/idmint/idmint/store"
)

// Dialect is what differs between databases.
type Dialect struct {
	// Setup runs when the store opens. An error refuses the database.
	Setup func(ctx context.Context, conn *sql.Conn) error
	// Table creates the table %[1]s, whose values have the type %[2]s, unless it exists.
	Table string
	// Blob is the type of a record.
	Blob string
	// Insert adds a name and a value to the table %s, unless the name is there.
	Insert string
	// Read and Write adapt a statement that has ? for each argument. Either may be nil.
	Read, Write func(statement string) string
	// Around, if set, wraps the work of each call, which writes or only reads.
	Around func(ctx context.Context, conn *sql.Conn, writes bool, work func() error) error
	// Reserve applies r to a counter and returns the value that it had, or
	// sql.ErrNoRows if it is missing.
	Reserve func(ctx context.Context, conn *sql.Conn, r store.Request) (was int64, err error)
	// Diagnose interprets an error from the driver.
	Diagnose func(err error) Diagnosis
	// Risks are the settings to warn of.
	Risks []Risk
}

// Diagnosis is what an error means.
type Diagnosis struct {
	// Retry says that the work lost a race and changed nothing.
	Retry bool
	// NoTable says that one of the tables is missing.
	NoTable bool
	// Advice names the cause and the mend, where they are known.
	Advice string
}

// Risk is a setting that can lose an acknowledged write.
type Risk struct {
	// Query selects true if the setting is in force.
	Query   string
	Warning string
}

// Bounds restates r for SQL, in terms that cannot overflow. With from as the
// greater of the counter and r.Floor, the new value is least(from, full) + r.N
// if from <= last, and otherwise from.
func Bounds(r store.Request) (last, full int64) {
	last = r.Limit - max(r.Min, 1)
	if r.Exact {
		last = min(last, r.Floor)
	}
	if r.N < r.Min {
		last = -1
	}
	return last, r.Limit - r.N
}

// Transact runs work between two statements, and rolls back if anything fails.
// It stands in for sql.Tx, whose Commit can outlast the context.
func Transact(ctx context.Context, conn *sql.Conn, begin, commit string, work func() error) error {
	_, err := conn.ExecContext(ctx, begin)
	if err != nil {
		return err
	}
	if err = work(); err == nil {
		_, err = conn.ExecContext(ctx, commit)
	}
	if err != nil {
		if _, failed := conn.ExecContext(ctx, "ROLLBACK"); failed != nil {
			Discard(conn)
		}
	}
	return err
}
