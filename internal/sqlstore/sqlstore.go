// Package sqlstore is the store that SQLite, MySQL and PostgreSQL share: two
// tables of names and values, on database/sql. Names are bytes, so that no
// collation can merge two keys.
package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/store"
)

const (
	counters = "idmint_counters"
	records  = "idmint_records"

	// The rows in a page of a list.
	counterPage = 500
	recordPage  = 100
)

type sqlStore struct {
	Dialect
	db    *sql.DB
	name  string
	owned bool
}

// Open returns a store that owns db and keeps its pool to conns connections.
// If it fails, db is closed.
func Open(ctx context.Context, db *sql.DB, conns int, name string, d Dialect) (store.Store, error) {
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	// Firewalls drop idle connections without a word.
	db.SetConnMaxIdleTime(time.Minute)
	st, err := start(ctx, &sqlStore{Dialect: d, db: db, name: name, owned: true})
	if err != nil {
		_ = db.Close()
	}
	return st, err
}

// New returns a store on a pool that stays the caller's.
func New(ctx context.Context, db *sql.DB, name string, d Dialect) (store.Store, error) {
	if db == nil {
		return nil, fault.Invalid.In("store", "the *sql.DB is nil: pass an open one")
	}
	return start(ctx, &sqlStore{Dialect: d, db: db, name: name})
}

func start(ctx context.Context, s *sqlStore) (store.Store, error) {
	if err := s.retry(ctx, s.Setup); err != nil {
		return nil, err
	}
	if err := s.call(ctx, false, s.ensureTables); err != nil {
		return nil, err
	}
	return s, nil
}

// ensureTables looks before it creates, because even CREATE TABLE IF NOT EXISTS
// needs the right to create.
func (s *sqlStore) ensureTables(ctx context.Context, conn *sql.Conn) error {
	for _, t := range []struct{ name, value string }{{counters, "BIGINT"}, {records, s.Blob}} {
		_, err := conn.ExecContext(ctx, "SELECT name, value FROM "+t.name+" LIMIT 0")
		if err != nil && s.Diagnose(err).NoTable {
			_, err = conn.ExecContext(ctx, fmt.Sprintf(s.Table, t.name, t.value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func adapt(f func(string) string, statement string) string {
	if f == nil {
		return statement
	}
	return f(statement)
}

// write runs a statement and reports whether it touched a row.
func (s *sqlStore) write(ctx context.Context, statement string, args ...any) (bool, error) {
	var rows int64
	err := s.call(ctx, true, func(ctx context.Context, conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, adapt(s.Write, statement), args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows == 1, err
}

// checkSize refuses what MySQL would cut short.
func checkSize(key string, value []byte) error {
	if len(key) > store.MaxKey || len(value) > store.MaxRecord {
		return fault.Invalid.New("a key of %d bytes with a record of %d is too large: keep them to %d and %d",
			len(key), len(value), store.MaxKey, store.MaxRecord)
	}
	return nil
}

func (s *sqlStore) Reserve(ctx context.Context, r store.Request) (store.Grant, error) {
	if err := checkSize(r.Key, nil); err != nil {
		return store.Grant{}, err
	}
	for {
		var was int64
		err := s.call(ctx, true, func(ctx context.Context, conn *sql.Conn) (err error) {
			was, err = s.Dialect.Reserve(ctx, conn, r)
			return err
		})
		if err == nil {
			return r.Apply(was), nil
		}
		if !r.Create || !errors.Is(err, store.ErrNotFound) {
			return store.Grant{}, err
		}
		first := r.Apply(0)
		if won, err := s.write(ctx, fmt.Sprintf(s.Insert, counters), []byte(r.Key), first.To); err != nil {
			return store.Grant{}, err
		} else if won {
			return first, nil
		}
	}
}

func (s *sqlStore) Value(ctx context.Context, key string) (int64, error) {
	return lookup[int64](ctx, s, counters, key)
}

func (s *sqlStore) Drop(ctx context.Context, key string) error {
	_, err := s.write(ctx, "DELETE FROM "+counters+" WHERE name = ?", []byte(key))
	return err
}

func (s *sqlStore) Counters(ctx context.Context, prefix, after string) iter.Seq2[store.Counter, error] {
	return list(ctx, s, counters, counterPage, prefix, after, func(key string, value int64) store.Counter {
		return store.Counter{Key: key, Value: value}
	})
}

func (s *sqlStore) Get(ctx context.Context, key string) ([]byte, error) {
	return lookup[[]byte](ctx, s, records, key)
}

func (s *sqlStore) Swap(ctx context.Context, key string, old, value []byte) error {
	err := checkSize(key, value)
	if err != nil {
		return err
	}
	var swapped bool
	switch {
	case bytes.Equal(old, value):
		// MySQL does not count a row that an UPDATE leaves as it was.
		var held []byte
		if held, err = s.Get(ctx, key); errors.Is(err, store.ErrNotFound) {
			return store.ErrChanged
		}
		swapped = bytes.Equal(held, old)
	case len(old) == 0:
		swapped, err = s.write(ctx, fmt.Sprintf(s.Insert, records), []byte(key), value)
	case len(value) == 0:
		swapped, err = s.write(ctx, "DELETE FROM "+records+" WHERE name = ? AND value = ?", []byte(key), old)
	default:
		swapped, err = s.write(ctx, "UPDATE "+records+" SET value = ? WHERE name = ? AND value = ?", value, []byte(key), old)
	}
	if err == nil && !swapped {
		return store.ErrChanged
	}
	return err
}

func (s *sqlStore) Records(ctx context.Context, prefix, after string) iter.Seq2[store.Record, error] {
	return list(ctx, s, records, recordPage, prefix, after, func(key string, value []byte) store.Record {
		return store.Record{Key: key, Value: value}
	})
}

func (s *sqlStore) Warnings(ctx context.Context) []string {
	var warnings []string
	for _, risk := range s.Risks {
		var found bool
		err := s.call(ctx, false, func(ctx context.Context, conn *sql.Conn) error {
			return conn.QueryRowContext(ctx, risk.Query).Scan(&found)
		})
		if err == nil && found {
			warnings = append(warnings, risk.Warning)
		}
	}
	return warnings
}

func (s *sqlStore) String() string { return s.name }

func (s *sqlStore) Close() error {
	if !s.owned {
		return nil
	}
	return s.db.Close()
}
