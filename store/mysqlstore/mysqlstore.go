// Package mysqlstore keeps counters in MySQL 8 or MariaDB, in two InnoDB tables
// that it creates at first use.
package mysqlstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/go-sql-driver/mysql"

	"github.com/idmint/idmint/internal/sqlstore"
	"github.com/idmint/idmint/store"
)

// Open connects to mysql://USER:PASS@HOST:PORT/DB. The query takes the
// parameters of go-sql-driver/mysql, such as tls=true, and the paths of PEM
// files as tls_ca, tls_cert and tls_key.
func Open(ctx context.Context, url string) (store.Store, error) {
	cfg, err := configure(url)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, invalid("a parameter of the store's URL is wrong: correct it (%w)", err)
	}
	return sqlstore.Open(ctx, sql.OpenDB(primaryOnly{connector}), sqlstore.ServerConns, "mysql://"+cfg.Addr+"/"+cfg.DBName, dialect())
}

// New returns a store on db, a pool of the driver go-sql-driver/mysql, which
// Close leaves open. As autocommit may be off there, each call is an explicit
// transaction, and takes more round trips than it does after Open.
func New(ctx context.Context, db *sql.DB) (store.Store, error) {
	d := dialect()
	d.Around = func(ctx context.Context, conn *sql.Conn, _ bool, work func() error) error {
		// A bare COMMIT would obey completion_type.
		return sqlstore.Transact(ctx, conn, "START TRANSACTION", "COMMIT AND NO CHAIN NO RELEASE", work)
	}
	return sqlstore.New(ctx, db, "MySQL", d)
}

func dialect() sqlstore.Dialect {
	return sqlstore.Dialect{
		Setup: refuseReplica,
		// Even utf8mb4_bin ignores trailing spaces.
		Table:  "CREATE TABLE IF NOT EXISTS %s (name VARBINARY(512) NOT NULL PRIMARY KEY, value %s NOT NULL) ENGINE=InnoDB",
		Blob:   "MEDIUMBLOB",
		Insert: "INSERT IGNORE INTO %s (name, value) VALUES (?, ?)",
		// A locking read sees the latest commit at every isolation level.
		Read:     func(query string) string { return query + " LOCK IN SHARE MODE" },
		Reserve:  reserve,
		Diagnose: diagnose,
		Risks: []sqlstore.Risk{{
			Query:   "SELECT @@innodb_flush_log_at_trx_commit IN (0, 2)",
			Warning: "MySQL acknowledges commits before they are on disk, so IDs can repeat after a crash: set innodb_flush_log_at_trx_commit=1",
		}, {
			Query:   "SELECT @@log_bin AND @@sync_binlog <> 1",
			Warning: "MySQL does not sync its binary log at each commit, so IDs can repeat after a power cut: set sync_binlog=1",
		}, {
			Query: `SELECT COUNT(*) > 0 FROM information_schema.tables WHERE table_schema = DATABASE()
				AND table_name IN ('idmint_counters', 'idmint_records') AND engine <> 'InnoDB'`,
			Warning: "a table of idmint is not InnoDB, so IDs can repeat after a crash: alter it to ENGINE=InnoDB",
		}},
	}
}

// readOnlyQuery gives a row if the server is read-only.
const readOnlyQuery = "SELECT 1 FROM DUAL WHERE CONCAT(@@read_only) NOT IN ('0', 'OFF')"

var errReadOnly = errors.New("read_only is on")

// refuseReplica does not wait for a write to fail: reads would be stale, and an
// administrator's writes would succeed.
func refuseReplica(ctx context.Context, conn *sql.Conn) error {
	err := conn.QueryRowContext(ctx, readOnlyQuery).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return cmp.Or(err, errReadOnly)
}

// primaryOnly makes the same check on every new connection, which after a
// failover may reach the old primary.
type primaryOnly struct{ driver.Connector }

func (p primaryOnly) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, readOnlyQuery, nil)
	if err == nil {
		if err = rows.Next(make([]driver.Value, 1)); err == nil {
			err = errReadOnly
		}
		_ = rows.Close()
	}
	if !errors.Is(err, io.EOF) {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// reserve gets the old value back with the UPDATE's reply, through LAST_INSERT_ID.
func reserve(ctx context.Context, conn *sql.Conn, r store.Request) (was int64, err error) {
	key := []byte(r.Key)
	last, full := sqlstore.Bounds(r)
	result, err := conn.ExecContext(ctx, `UPDATE idmint_counters SET value = IF(
		GREATEST(CAST(LAST_INSERT_ID(value) AS SIGNED), ?) <= ?, LEAST(GREATEST(value, ?), ?) + ?, GREATEST(value, ?)
		) WHERE name = ?`, r.Floor, last, r.Floor, full, r.N, r.Floor, key)
	if err != nil {
		return 0, err
	}
	if rows, err := result.RowsAffected(); err != nil {
		return 0, err
	} else if rows == 1 {
		return result.LastInsertId()
	}
	// The counter is missing, or the request left it as it was.
	err = conn.QueryRowContext(ctx, "SELECT value FROM idmint_counters WHERE name = ? LOCK IN SHARE MODE", key).Scan(&was)
	if err == nil && r.Apply(was).To != was {
		return 0, sqlstore.ErrRaced
	}
	return was, err
}

const readOnlyAdvice = "the server is read-only, as a replica is: connect to the primary"

func diagnose(err error) (d sqlstore.Diagnosis) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case untrusted:
			d.Advice = "the server's certificate is not trusted: check the host's name, and name the authority's file with tls_ca"
		case errors.Is(err, mysql.ErrNoTLS):
			d.Advice = "the server does not offer TLS: turn it on there"
		case errors.Is(err, errReadOnly):
			d.Advice = readOnlyAdvice
		}
		return d
	}
	switch e.Number {
	case 1020, 1205, 1213: // snapshot conflict, lock time-out, deadlock
		d.Retry, d.Advice = true, "the row is locked: end the transaction that holds it, or try again"
	case 1146:
		d.NoTable = true
	case 1045, 1698:
		d.Advice = "the user or password is wrong, or the user must use TLS: correct the URL"
	case 3159:
		d.Advice = "the server requires TLS: add tls=true or tls_ca to the URL"
	case 1049:
		d.Advice = "the database does not exist: create it, or correct its name"
	case 1044:
		d.Advice = "the database does not exist or the user has no rights to it: create it and grant them"
	case 1142, 1143:
		d.Advice = "the user lacks a right: grant SELECT, INSERT, UPDATE and DELETE on idmint's tables, and CREATE for first use"
	case 1290, 1792, 1836:
		d.Advice = readOnlyAdvice
	case 1021, 1114:
		d.Advice = "the table or its disk is full: free some space"
	case 1040, 1203, 1226:
		d.Advice = "the server or the user has reached a limit: raise it, or run fewer nodes"
	}
	return d
}
