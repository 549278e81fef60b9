// Package mysqlstore keeps counters in MySQL 8 or MariaDB, in two InnoDB tables
// that it creates at first use.
package mysqlstore

import (
	"context"
	"crypto/tls"
	"database/sql"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/idmint/idmint/internal/driver/endpoint"
	"github.com/idmint/idmint/internal/driver/sqlstore"
	"github.com/idmint/idmint/store"
)

// Open connects to mysql://USER:PASS@HOST:PORT/DB. The query takes the
// parameters of go-sql-driver/mysql, such as tls=true, the paths of PEM files
// as tls_ca, tls_cert and tls_key, tls_server_name or tls_verify=chain, and
// replica=allow for [Options.AllowReplica].
func Open(ctx context.Context, url string) (store.Store, error) {
	u, err := endpoint.ParseURL(url, "mysql")
	if err != nil {
		return nil, err
	}
	db, name, err := openPool(u)
	if err != nil {
		return nil, err
	}
	d := dialect(Options{AllowReplica: u.AllowReplica})
	d.Name = name
	return sqlstore.Open(ctx, db, sqlstore.ServerConns, d)
}

// OpenDB returns a small pool for a URL as [Open] takes it, and the database's address
// without credentials: the two fields of an idmint.OldDatabase. It creates no table, and
// connects at its first use. The caller closes the pool.
func OpenDB(url string) (db *sql.DB, name string, err error) {
	u, err := sqlstore.ParseURL(url, "mysql")
	if err == nil {
		db, name, err = openPool(u)
	}
	if err != nil {
		return nil, "", err
	}
	db.SetMaxOpenConns(sqlstore.ServerConns)
	db.SetMaxIdleConns(sqlstore.ServerConns)
	db.SetConnMaxLifetime(time.Minute) // so that it follows an address to another server
	return db, name, nil
}

func openPool(u sqlstore.URL) (db *sql.DB, name string, err error) {
	cfg, err := configure(u)
	if err != nil {
		return nil, "", err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, "", invalid("a parameter of the store's URL is wrong: correct it (%w)", err)
	}
	return sql.OpenDB(connector), "mysql://" + cfg.Addr + "/" + cfg.DBName, nil
}

// Options are the settings of NewWith.
type Options struct {
	// AllowReplica accepts a writable server that replicates from another, as in
	// a ring. IDs repeat if nodes write to both.
	AllowReplica bool
}

// New returns a store on db, a pool of the driver go-sql-driver/mysql, which
// Close leaves open. As autocommit may be off there, each call is an explicit
// transaction, and takes more round trips than it does after Open. If the pool
// has a limit above one, the store keeps a connection until Close.
func New(ctx context.Context, db *sql.DB) (store.Store, error) { return NewWith(ctx, db, Options{}) }

// NewWith is New with options.
func NewWith(ctx context.Context, db *sql.DB, options Options) (store.Store, error) {
	d := dialect(options)
	d.Setup, d.Bind = locate, inHex
	d.Around = func(ctx context.Context, conn *sql.Conn, _ bool, work func() error) error {
		return transact(ctx, conn, work)
	}
	return sqlstore.New(ctx, db, d)
}

func transact(ctx context.Context, conn *sql.Conn, work func() error) error {
	// A bare COMMIT would obey completion_type.
	return sqlstore.Transact(ctx, conn, "START TRANSACTION", "COMMIT AND NO CHAIN NO RELEASE", work)
}

// locate names the database in every statement, because the pool's owner may
// leave a connection in another one with USE.
func locate(ctx context.Context, conn *sql.Conn, d *sqlstore.Dialect) error {
	var database sql.NullString
	if err := conn.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&database); err != nil {
		return err
	}
	if !database.Valid {
		return invalid("the pool has no database: name one in its DSN")
	}
	prefix := "`" + strings.ReplaceAll(database.String, "`", "``") + "`."
	d.Name, d.Counters, d.Records = "MySQL database "+database.String, prefix+sqlstore.Counters, prefix+sqlstore.Records
	return nil
}

// inHex sends bytes as digits, which no character set of the caller's can misread.
func inHex(statement string, args []any) (string, []any) {
	parts, args := strings.SplitAfter(statement, "?"), slices.Clone(args)
	for i, arg := range args {
		if raw, ok := arg.([]byte); ok {
			parts[i], args[i] = strings.TrimSuffix(parts[i], "?")+"UNHEX(?)", hex.EncodeToString(raw)
		}
	}
	return strings.Join(parts, ""), args
}

// write reports a name that is there already as no row touched. INSERT IGNORE
// would tell that only by a count, and would hide the errors of triggers.
func write(ctx context.Context, conn sqlstore.Conn, statement string, args ...any) (bool, error) {
	touched, err := sqlstore.WriteCounted(ctx, conn, statement, args...)
	if errors.Is(err, &mysql.MySQLError{Number: 1062}) {
		return false, nil
	}
	return touched, err
}

func dialect(options Options) sqlstore.Dialect {
	d := sqlstore.Dialect{
		Name:           "MySQL",
		Alarm:          readOnly,
		Check:          refuseReadOnly,
		EndReplication: "run STOP REPLICA and RESET REPLICA ALL",
		// Even utf8mb4_bin ignores trailing spaces.
		Table:     "CREATE TABLE IF NOT EXISTS %s (name VARBINARY(512) NOT NULL PRIMARY KEY, value %s NOT NULL) ENGINE=InnoDB",
		Blob:      "MEDIUMBLOB",
		Insert:    "INSERT INTO %s (name, value) VALUES (?, ?)",
		Overwrite: "ON DUPLICATE KEY UPDATE value = VALUES(value)",
		// A locking read sees the latest commit at every isolation level.
		Lock:     " LOCK IN SHARE MODE",
		Write:    write,
		Reserve:  new(reserver).reserve,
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
	if !options.AllowReplica {
		d.Replica = new(replicaFinder).find
	}
	return d
}

const readOnlyAdvice = "the server is read-only, as a replica is: connect to the primary"

func diagnose(err error) (d sqlstore.Diagnosis) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case untrusted:
			d.Advice = "the server's certificate is not trusted: " + endpoint.TLSAdvice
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
	case 1290, 1792, 1836, 1874:
		d.Advice = readOnlyAdvice
	case 1015, 1036:
		d.Advice = "the table is read-only or cannot be locked: turn innodb_read_only and innodb_force_recovery off, or connect to the primary"
	case 1644:
		d.Advice = "a trigger refused the write: remove it from idmint's tables"
	case 1021, 1114:
		d.Advice = "the table or its disk is full: free some space"
	case 1040, 1203, 1226:
		d.Advice = "the server or the user has reached a limit: raise it, or run fewer nodes"
	}
	return d
}
