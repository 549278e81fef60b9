// Command marks writes the stores of testdata/format1/marks into the present
// folder. It is built inside the released source, so that all that they hold is that
// release's own writing.
package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/sqlitestore"
)

var (
	ctx      = context.Background()
	firstDay = time.Date(2026, time.February, 26, 9, 15, 30, 125e6, time.UTC)
	errCut   = errors.New("the connection was cut")
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// cut fails the writes of the records with a prefix.
type cut struct {
	store.Store
	prefix string
}

func (c cut) Swap(ctx context.Context, key string, old, value []byte) error {
	if c.prefix != "" && strings.HasPrefix(key, c.prefix) {
		return errCut
	}
	return c.Store.Swap(ctx, key, old, value)
}

// used returns a store that has given two IDs of the sequences daily and user.
func used(file string, then func(*idmint.Mint)) store.Store {
	st := must(sqlitestore.Open(ctx, file))
	mint := must(idmint.Open(ctx, st, idmint.WithClock(func() time.Time { return firstDay })))
	for name, spec := range map[string]idmint.Spec{
		"daily": {Kind: idmint.Serial, Template: "{MMdd}-{seq:3}-{yy}"},
		"user":  {Kind: idmint.Counter},
	} {
		check(must(mint.Define(ctx, name, spec)).FillStrings(ctx, make([]string, 2)))
	}
	then(mint)
	check(mint.Close())
	return st
}

func move(name, cutSource, cutTarget string) {
	from, to := used(name+"-source.db", func(*idmint.Mint) {}), must(sqlitestore.Open(ctx, name+"-target.db"))
	err := idmint.Move(ctx, cut{from, cutSource}, cut{to, cutTarget}, nil)
	if errors.Is(err, errCut) != (cutSource+cutTarget != "") {
		log.Fatalf("the move %s ended with %v", name, err)
	}
	check(errors.Join(from.Close(), to.Close()))
}

func main() {
	move("begun", "store", "")
	move("halfway", "", "sequence/user")
	move("finished", "", "")
	check(used("keep.db", func(mint *idmint.Mint) {
		must(mint.Update(ctx, "daily", idmint.Spec{Keep: 48 * time.Hour}))
	}).Close())
}
