package takeovertest

import (
	"context"
	"sync"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
)

func testFinish(s site) {
	st, db := memstore.New(), s.mysql.Leaf(s, "('order', 100, 10)")
	s.refuses(idmint.ErrNotFound, "without --finish", st, "leaf", finish, db)
	s.imports("order defined", st, "leaf", plain, db)
	running := s.sequence(s.node(st, db), "order")
	s.exec(db, "UPDATE leaf_alloc SET max_id = 5000", "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('late', 7, 1)")
	s.imports("late defined, order finished", st, "leaf", idmint.ImportOptions{Finish: true, DryRun: true}, db)
	s.wantRefusal(idmint.ErrUnsafeStore, "--finish", s.node(st), "order")
	s.imports("late defined, order finished", st, "leaf", finish, db)
	before := s.dump(st)
	s.imports("late unchanged, order unchanged", st, "leaf", finish, db)
	if s.imports("late unchanged, order unchanged", st, "leaf", plain, db); s.dump(st) != before {
		s.Error("an import after the finish changed the store")
	}
	s.exec(db, "DROP TABLE leaf_alloc")
	if id, err := running.Next(s.Context()); id != 5000 || err != nil {
		s.Errorf("a node that had not heard of the finish gave %d and %v", id, err)
	}
	s.wantNext(5001, s.node(st), "order")
	s.wantNext(7, s.node(st), "late")
}

// A node reserves a number, Leaf issues the same one, and the import is finished before
// the node reads the definition again.
func testFinishDuringADraw(s site) {
	st, db := memstore.New(), s.mysql.Leaf(s, "('order', 100, 10)")
	s.imports("order defined", st, "leaf", plain, db)
	s.wantNext(110, s.node(meddled{st, sync.OnceFunc(func() {
		s.exec(db, "UPDATE leaf_alloc SET max_id = max_id + step")
		s.imports("order finished", st, "leaf", finish, db)
	})}, db), "order")
}

// watched is a store that runs a function before each read of a record.
type watched struct {
	store.Store
	before func()
}

func (w watched) Get(ctx context.Context, key string) ([]byte, error) {
	w.before()
	return w.Store.Get(ctx, key)
}

func testFinishTooSoon(s site) {
	st, db := memstore.New(), s.mysql.Leaf(s, "('order', 100, 10)")
	s.imports("order defined", st, "leaf", plain, db)
	busyLeaf := watched{st, func() { s.exec(db, "UPDATE leaf_alloc SET max_id = max_id + step") }}
	s.refuses(idmint.ErrConflict, "still taking IDs", busyLeaf, "leaf", finish, db)
}

func testForce(s site) {
	st, db, moved := memstore.New(), s.mysql.Leaf(s, "('gone', 1, 1), ('order', 100, 10)"), s.mysql.Leaf(s, "('gone', 1, 1), ('order', 300, 10)")
	s.imports("gone defined, order defined", st, "leaf", plain, db)
	s.imports("gone updated!, order updated!", st, "leaf", idmint.ImportOptions{Force: true}, moved)
	s.wantRefusal(idmint.ErrUnsafeStore, "--beside", s.node(st, db), "order")
	s.wantNext(300, s.node(st, moved), "order")
	s.exec(moved, "DELETE FROM leaf_alloc WHERE biz_tag = 'gone'")
	s.refuses(idmint.ErrConflict, "no row", st, "leaf", finish, moved)
	must(s, s.node(st).Retire(s.Context(), "gone"))
	s.imports("gone finished, order finished", st, "leaf", idmint.ImportOptions{Finish: true, DryRun: true}, moved)
	s.imports("gone finished, order finished!", st, "leaf", idmint.ImportOptions{Finish: true, Force: true})
	s.wantNext(301, s.node(st), "order")
}
