// Package pgstore keeps counters in PostgreSQL, in two tables that it creates
// at first use. Its commits are synchronous whatever synchronous_commit says.
package pgstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/sqlstore"
	"github.com/idmint/idmint/store"
)

// Open connects to postgres://USER:PASS@HOST:PORT/DB, or postgresql://…. The
// query takes the parameters of pgx, such as sslmode and sslrootcert, and the
// PG… environment variables fill in what the URL leaves out.
func Open(ctx context.Context, url string) (store.Store, error) {
	u, err := sqlstore.ParseURL(url, "postgres", "postgresql")
	if err != nil {
		return nil, err
	}
	cfg, err := pgx.ParseConfig(u.Scheme + strings.TrimSpace(url)[len(u.Scheme):])
	if err != nil {
		// The message starts with the URL, whose password pgx hides only as best it can.
		reason := err.Error()
		if i := strings.LastIndex(reason, "`: "); i >= 0 {
			reason = reason[i+len("`: "):]
		}
		return nil, fault.Invalid.In("store", "a part of the store's URL is wrong: correct it (%s)", reason)
	}
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, store.Timeout)
	cfg.OnNotice = noteUnreplicated
	name := "postgres://" + net.JoinHostPort(cfg.Host, strconv.Itoa(int(cfg.Port))) + "/" + cfg.Database
	return sqlstore.Open(ctx, stdlib.OpenDB(*cfg), sqlstore.ServerConns, name, dialect())
}

// New returns a store on db, a pool of the driver pgx/v5/stdlib, which Close
// leaves open. Unlike Open, it cannot notice that an administrator cancelled a
// commit's wait for a synchronous standby.
func New(ctx context.Context, db *sql.DB) (store.Store, error) {
	return sqlstore.New(ctx, db, "PostgreSQL", dialect())
}

// durable holds for one transaction, so it does not leak through PgBouncer. Its
// second half lets the warning through that noteUnreplicated looks for.
const durable = "set_config('synchronous_commit', 'on', true) || set_config('client_min_messages', 'warning', true)"

func dialect() sqlstore.Dialect {
	return sqlstore.Dialect{
		Setup:    refuseReplica,
		Table:    "CREATE TABLE IF NOT EXISTS %s (name BYTEA PRIMARY KEY, value %s NOT NULL)",
		Blob:     "BYTEA",
		Insert:   "INSERT INTO %s (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING",
		Read:     numbered,
		Write:    func(statement string) string { return numbered(statement) + " RETURNING " + durable },
		Around:   replicated,
		Reserve:  reserve,
		Diagnose: diagnose,
		Risks: []sqlstore.Risk{{
			Query:   "SELECT current_setting('fsync') = 'off'",
			Warning: "PostgreSQL does not sync its disk, so IDs can repeat after a power cut: set fsync=on",
		}, {
			Query:   "SELECT current_setting('full_page_writes') = 'off'",
			Warning: "PostgreSQL cannot repair a half-written page, so a power cut can damage counters: set full_page_writes=on",
		}, {
			Query:   "SELECT bool_or(relpersistence <> 'p') FROM pg_class WHERE oid IN ('idmint_counters'::regclass, 'idmint_records'::regclass)",
			Warning: "a table of idmint is unlogged, so a crash empties it: alter it with SET LOGGED",
		}, {
			Query:   "SELECT current_setting('synchronous_standby_names') = '' AND EXISTS (SELECT FROM pg_stat_replication)",
			Warning: "PostgreSQL does not wait for its replicas, so IDs can repeat after a failover: set synchronous_standby_names",
		}},
	}
}

// numbered turns each ? into $1, $2 and so on.
func numbered(statement string) string {
	for n := 1; strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

var (
	errReadOnly     = errors.New("transaction_read_only is on")
	errUnreplicated = errors.New("the wait for synchronous replication was cancelled")
)

// refuseReplica does not wait for a write to fail, as reads would be stale.
func refuseReplica(ctx context.Context, conn *sql.Conn) error {
	var readOnly bool
	err := conn.QueryRowContext(ctx, "SELECT current_setting('transaction_read_only') = 'on'").Scan(&readOnly)
	if err == nil && readOnly {
		return errReadOnly
	}
	return err
}

// reserve locks the row first, so that old is what the UPDATE replaces. The
// reply's row comes before the commit, and Scan waits for both.
func reserve(ctx context.Context, conn *sql.Conn, r store.Request) (was int64, err error) {
	last, full := sqlstore.Bounds(r)
	err = conn.QueryRowContext(ctx, `UPDATE idmint_counters
		SET value = CASE WHEN old.start <= $3::bigint THEN LEAST(old.start, $4::bigint) + $5::bigint ELSE old.start END
		FROM (SELECT value, GREATEST(value, $2::bigint) AS start FROM idmint_counters WHERE name = $1 FOR UPDATE) AS old
		WHERE name = $1 RETURNING old.value, `+durable,
		[]byte(r.Key), r.Floor, last, full, r.N).Scan(&was, new(string))
	return was, err
}

// unreplicated marks a connection whose commit stopped waiting for a standby.
// The server reports such a commit as a success, with a warning.
const unreplicated = "idmint.unreplicated"

func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" { // the message may be translated
		conn.CustomData()[unreplicated] = true
	}
}

// replicated fails a write that a standby may lack.
func replicated(ctx context.Context, conn *sql.Conn, writes bool, work func() error) error {
	if err := work(); err != nil || !writes {
		return err
	}
	return conn.Raw(func(driverConn any) error {
		if c, ok := driverConn.(*stdlib.Conn); ok && c.Conn().PgConn().CustomData()[unreplicated] != nil {
			return errUnreplicated
		}
		// A caller's pool may cancel the wait when the context ends.
		return ctx.Err()
	})
}

const readOnlyAdvice = "the server is read-only, as a replica is: connect to the primary"

func diagnose(err error) (d sqlstore.Diagnosis) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case untrusted:
			d.Advice = "the server's certificate is not trusted: check the host's name, and name the authority's file with sslrootcert"
		case errors.Is(err, errReadOnly):
			d.Advice = readOnlyAdvice
		case errors.Is(err, errUnreplicated):
			d.Advice = "no standby confirmed the write: bring a synchronous standby back"
		}
		return d
	}
	switch e.Code {
	case "40001", "40P01", "55P03": // serialization failure, deadlock, lock time-out
		d.Retry, d.Advice = true, "the row is locked: end the transaction that holds it, or try again"
	case "23505", "42P07", "42710": // what the loser of two CREATE TABLE IF NOT EXISTS gets
		d.Retry, d.Advice = true, "something else has the name of one of idmint's tables: use another schema"
	case "42P01":
		d.NoTable = true
	case "28P01":
		d.Advice = "the user or password is wrong: correct the URL"
	case "28000":
		d.Advice = "the server does not admit this user: check the user, sslmode and pg_hba.conf"
	case "3D000":
		d.Advice = "the database does not exist: create it, or correct its name"
	case "3F000":
		d.Advice = "no schema on the search path exists: create one, or correct search_path"
	case "42704":
		d.Advice = "the URL has an unknown parameter: correct or remove it"
	case "42501":
		d.Advice = "the user lacks a right: grant SELECT, INSERT, UPDATE and DELETE on idmint's tables, and CREATE on the schema for first use"
	case "25006":
		d.Advice = readOnlyAdvice
	case "53100":
		d.Advice = "the server's disk is full: free some space"
	case "53300":
		d.Advice = "the server has too many connections: raise the limit, or run fewer nodes"
	case "26000", "42P05":
		d.Advice = "a pooler such as PgBouncer mixes up prepared statements: add default_query_exec_mode=exec to the URL"
	}
	return d
}
