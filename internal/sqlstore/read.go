package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/idmint/idmint/store"
)

func lookup[V int64 | []byte](ctx context.Context, s *sqlStore, table, key string) (value V, err error) {
	query := adapt(s.Read, "SELECT value FROM "+table+" WHERE name = ?")
	err = s.call(ctx, false, func(ctx context.Context, conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, query, []byte(key)).Scan(&value)
	})
	return value, err
}

// list reads each page whole before it yields, so that the loop's body can use
// a pool of one connection.
func list[V int64 | []byte, E store.Counter | store.Record](
	ctx context.Context, s *sqlStore, table string, size int, prefix, after string, entry func(string, V) E,
) iter.Seq2[E, error] {
	query := adapt(s.Read, fmt.Sprintf("SELECT name, value FROM %s WHERE name >= ? AND name < ? ORDER BY name LIMIT %d", table, size))
	return func(yield func(E, error) bool) {
		for after := after; ; {
			// Adding a zero byte gives the next key there could be, and UTF-8 has no byte 0xff.
			low, high := []byte(max(prefix, after+"\x00")), []byte(prefix+"\xff")
			var page []E
			ctx, cancel := context.WithTimeout(ctx, store.Timeout)
			err := s.call(ctx, false, func(ctx context.Context, conn *sql.Conn) error {
				rows, err := conn.QueryContext(ctx, query, low, high)
				if err != nil {
					return err
				}
				defer rows.Close()
				for page = nil; rows.Next(); {
					var value V
					if err := rows.Scan(&after, &value); err != nil {
						return err
					}
					page = append(page, entry(after, value))
				}
				return rows.Err()
			})
			cancel()
			if err != nil {
				var none E
				yield(none, err)
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}
