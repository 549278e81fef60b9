package mysqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"path"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/idmint/idmint/internal/driver/sqlstore/sqltest"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/mysqlstore"
)

func borrow(t *testing.T, db *sql.DB) store.Store {
	t.Helper()
	return sqltest.Opener(func(ctx context.Context, _ string) (store.Store, error) { return mysqlstore.New(ctx, db) }).Must(t, "")
}

func triggers(t *testing.T, server *testserver.MySQLServer) {
	for name, c := range map[string]struct{ when, does string }{
		"Variable": {"BEFORE", "SET @x = 1"},
		"Audit":    {"AFTER", "INSERT INTO audit VALUES (NULL), (NULL)"},
		"InsertID": {"AFTER", "SET @x = LAST_INSERT_ID(1)"},
	} {
		t.Run(name, func(t *testing.T) {
			address := server.Fresh(t)
			open.Must(t, address)
			db := server.DB(t, address)
			sqltest.Exec(t, db, "CREATE TABLE audit (id BIGINT AUTO_INCREMENT PRIMARY KEY)")
			for _, table := range []string{"idmint_counters", "idmint_records"} {
				for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
					sqltest.Exec(t, db, "CREATE TRIGGER "+table+event+" "+c.when+" "+event+" ON "+table+" FOR EACH ROW "+c.does)
				}
			}
			sqltest.Counts(t, func() store.Store { return open.Must(t, address) })
			sqltest.WantNext(t, borrow(t, oddPool(t, address)), 6)
		})
	}
	for event, does := range map[string]string{"UPDATE": "SET NEW.value = OLD.value", "INSERT": "SET NEW.name = UUID()"} {
		m := sqltest.Meddler{Event: event, Statements: []string{"CREATE TRIGGER on_TABLE_NAME BEFORE " + event + " ON TABLE_NAME FOR EACH ROW " + does}}
		t.Run("Meddling"+event, func(t *testing.T) {
			address := server.Fresh(t)
			sqltest.Meddled(t, open.Must(t, address), server.DB(t, address), m)
			// This pool counts the rows that were found, changed or not.
			address = server.Fresh(t)
			sqltest.Meddled(t, borrow(t, oddPool(t, address)), server.DB(t, address), m)
		})
	}
}

// reply is what a statement's OK packet says.
type reply struct{ id, rows int64 }

func (r reply) LastInsertId() (int64, error) { return r.id, nil }
func (r reply) RowsAffected() (int64, error) { return r.rows, nil }

// rewriter changes the replies to the UPDATEs of counters, as a faulty proxy
// would, and like one does not keep a session's last insert ID.
type rewriter struct {
	driver.Connector
	change func(reply) reply
}

type mysqlConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
}

type rewrittenConn struct {
	mysqlConn
	change func(reply) reply
}

func (r rewriter) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return rewrittenConn{conn.(mysqlConn), r.change}, nil
}

func (c rewrittenConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.mysqlConn.ExecContext(ctx, statement, args)
	if err != nil || !strings.HasPrefix(statement, "UPDATE") {
		return result, err
	}
	id, _ := result.LastInsertId()
	rows, _ := result.RowsAffected()
	_, err = c.mysqlConn.ExecContext(ctx, "DO LAST_INSERT_ID(0)", nil)
	return c.change(reply{id, rows}), err
}

func changedReplies(t *testing.T, server *testserver.MySQLServer) {
	var first int64
	for name, c := range map[string]struct {
		change func(reply) reply
		// most is the highest that the twentieth number may be.
		most int64
	}{
		"NoID":    {func(r reply) reply { return reply{0, r.rows} }, 21},
		"OtherID": {func(r reply) reply { return reply{1, r.rows} }, 21},
		"NoCount": {func(r reply) reply { return reply{r.id, 0} }, 40},
		"EarlierID": {func(r reply) reply {
			if first == 0 {
				first = r.id
			}
			return reply{first, r.rows}
		}, 40},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := mysql.NewConfig()
			cfg.User, cfg.Addr, cfg.DBName, cfg.InterpolateParams = "root", server.Host(), path.Base(server.Fresh(t)), true
			connector, err := mysql.NewConnector(cfg)
			if err != nil {
				t.Fatal(err)
			}
			db := sql.OpenDB(rewriter{connector, c.change})
			defer db.Close()
			st, last := borrow(t, db), int64(0)
			for range 20 {
				g, err := st.Reserve(t.Context(), sqltest.One)
				if err != nil || g.From < last || g.To != g.From+1 || g.To > c.most {
					t.Fatalf("got %+v, %v after %d", g, err, last)
				}
				last = g.To
			}
		})
	}
}
