package bench

import (
	"database/sql"
	"flag"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
)

var (
	gapless = idmint.Spec{Kind: idmint.Counter, Gapless: true}
	entries = flag.Int("entries", 1_000_000, "the size of the larger series in BenchmarkScaleOfGapless")
)

const invoiceCallers = 50

var lastOrder atomic.Int64

func newRef() string { return "order-" + strconv.FormatInt(lastOrder.Add(1), 10) }

// invoice is a caller's own transaction, which gets a number, works, and inserts a row.
func invoice(db *sql.DB, ref string, work time.Duration, number func(*sql.Tx) int64) error {
	tx := must(db.Begin())
	n := number(tx)
	time.Sleep(work)
	must(tx.Exec("INSERT INTO invoices VALUES ($1, $2)", n, ref))
	return tx.Commit()
}

func BenchmarkGaplessOnPostgreSQL(b *testing.B) {
	server := testserver.Postgres(b)
	url := server.Fresh(b)
	seq := define(b, openStore(b, url), "invoice", gapless)
	db := server.DB(b, url)
	db.SetMaxIdleConns(invoiceCallers)
	// The counter's row starts above all of idmint's numbers, so both ways can fill one table.
	must(db.Exec(`CREATE TABLE counter (n bigint); INSERT INTO counter VALUES (1e12);
		CREATE TABLE invoices (number bigint PRIMARY KEY, ref text UNIQUE)`))

	ours := func(work time.Duration) contender {
		return callers("the number, and an insert", invoiceCallers, func() error {
			ref := newRef()
			return invoice(db, ref, work, func(*sql.Tx) int64 { return int64(must(seq.Ref(ref).Next(ctx))) })
		})
	}
	locked := func(work time.Duration) contender {
		return callers("a locked row, and an insert", invoiceCallers, func() error {
			return invoice(db, newRef(), work, func(tx *sql.Tx) (n int64) {
				check(tx.QueryRow("UPDATE counter SET n = n + 1 RETURNING n").Scan(&n))
				return n
			})
		})
	}
	title := fmt.Sprintf("Gapless numbers on PostgreSQL, %d callers", invoiceCallers)
	compare(title, []contender{ours(0), numbering("the number alone", seq)}, locked(0),
		callers("those in one statement", invoiceCallers, func() error {
			_, err := db.Exec("WITH next AS (UPDATE counter SET n = n + 1 RETURNING n) INSERT INTO invoices SELECT n, $1 FROM next", newRef())
			return err
		}))
	const work = 20 * time.Millisecond
	compare(fmt.Sprintf("%s whose transactions work for %s", title, work), one(ours(work)), locked(work))
}

func numbering(name string, seq *idmint.Sequence) contender {
	return callers(name, invoiceCallers, func() error {
		_, err := seq.Ref(newRef()).Next(ctx)
		return err
	})
}

// BenchmarkScaleOfGapless keeps each series in a store of its own, so that the two can take turns.
func BenchmarkScaleOfGapless(b *testing.B) {
	fmt.Println("\nThe audit of one gapless series on PostgreSQL")
	server := testserver.Postgres(b)
	var sizes []contender
	for _, n := range []int{*entries, *entries / 10} {
		seq := define(b, openStore(b, server.Fresh(b)), "invoice", gapless)
		spread(4*invoiceCallers, n, func(int) { must(seq.Ref(newRef()).Next(ctx)) })
		measureAudit(seq, n)
		sizes = append(sizes, numbering(fmt.Sprintf("after %d entries", n), seq))
	}
	compare(fmt.Sprintf("Further numbers of that series, %d callers", invoiceCallers), sizes[:1], sizes[1])
}

func measureAudit(seq *idmint.Sequence, n int) {
	measure(fmt.Sprintf("%d entries", n), n, func() {
		var sum idmint.AuditSummary
		for e, err := range seq.Audit(ctx, idmint.AuditQuery{}) {
			sum.Add(must(e, err))
		}
		if sum != (idmint.AuditSummary{Issued: int64(n)}) {
			panic(fmt.Sprintf("the audit counts %+v", sum))
		}
	})
}
