package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/idmint/idmint/internal/chance"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/store"
)

const (
	// patience bounds a call whose context has no deadline.
	patience = 2 * store.Timeout
	// maxBackoff keeps pauses under 16 ms: with longer ones, a process that has
	// waited for SQLite's lock keeps losing it to those that just had it.
	maxBackoff = 4
)

// ErrRaced is how a Dialect asks for work that changed nothing to be run again.
var ErrRaced = errors.New("another node changed the row")

type work func(ctx context.Context, conn *sql.Conn) error

// call runs w inside the dialect's wrapper.
func (s *sqlStore) call(ctx context.Context, writes bool, w work) error {
	if s.Around == nil {
		return s.retry(ctx, w)
	}
	return s.retry(ctx, func(ctx context.Context, conn *sql.Conn) error {
		return s.Around(ctx, conn, writes, func() error { return w(ctx, conn) })
	})
}

// retry runs w until it no longer loses a race, and explains its failure.
func (s *sqlStore) retry(ctx context.Context, w work) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	var race error
	for lost := 0; ; lost++ {
		err := s.try(ctx, w)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, sql.ErrNoRows):
			return store.ErrNotFound
		case s.raced(err):
			race = err
			if chance.Backoff(ctx, min(lost, maxBackoff)) == nil {
				continue
			}
		case race != nil && ctx.Err() != nil:
			err = race // why the time ran out
		}
		return s.explain(ctx, err)
	}
}

func (s *sqlStore) raced(err error) bool {
	return errors.Is(err, ErrRaced) || errors.Is(err, driver.ErrBadConn) || s.Diagnose(err).Retry
}

func (s *sqlStore) try(ctx context.Context, w work) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = w(ctx, conn); err != nil && !errors.Is(err, sql.ErrNoRows) && !s.raced(err) {
		// It may lead to a primary that was demoted, where a new one would not.
		Discard(conn)
	}
	return err
}

// Discard closes conn for good, in place of returning it to its pool.
func Discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

func (s *sqlStore) explain(ctx context.Context, err error) error {
	if fault.KindOf(err) != nil {
		return err
	}
	d := s.Diagnose(err)
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		err = fmt.Errorf("%w: %w", ended, err)
	}
	if d.NoTable {
		d.Advice = "a table of idmint is gone: restore it from a backup"
	}
	if d.Advice == "" {
		d.Advice = "the database failed or did not answer: check that it is running and within reach"
	}
	return fault.Unavailable.New("%s: %s (%w)", s.name, d.Advice, err)
}
