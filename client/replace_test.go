package client_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/internal/serve/server/servertest"
)

func TestReplace(t *testing.T) {
	n, c, seq := simulate(t, `{"kind":"serial","template":"A{seq:5}"}`, client.WithBuffer(100))
	wantNext(t, seq, "A00001")
	wantError(t, errorOf(c.Replace(t.Context(), "n", idmint.Spec{Template: "A{seq:5+}"})), idmint.ErrConflict)
	wider := idmint.Spec{Template: "A{seq:6}"}
	foreseen, err := c.PreviewReplace(t.Context(), "n", wider)
	if must(t, err); foreseen.Replacement.Outcome != idmint.ReplaceCarriedOn || seq.Spec().Template != "A{seq:5}" {
		t.Errorf("a dry run says %+v, and left %+v", foreseen.Replacement, seq.Spec())
	}
	n.faults["a"] = dead
	status, err := c.Replace(t.Context(), "n", wider)
	must(t, err)
	wantNext(t, seq, status.Example) // and not what the buffer held
	if seq.Spec().Template != wider.Template || status.Earlier[0].Spec.Template != "A{seq:5}" {
		t.Errorf("the spec is %+v, after %+v", seq.Spec(), status.Earlier)
	}
	found, err := c.Overlaps(t.Context(), "new", idmint.Spec{Kind: idmint.Serial, Template: "A{seq:5}"})
	if must(t, err); len(found) != 1 || found[0] != (idmint.Overlap{Name: "n", Example: "A00001"}) {
		t.Errorf("the overlaps are %+v", found)
	}
}

func TestAClientFollowsAReplacementByAnotherKind(t *testing.T) {
	for _, size := range []int{0, 100} {
		synctest.Test(t, func(t *testing.T) {
			n, _, seq := simulate(t, counter, client.WithBuffer(size))
			must(t, errorOf(n.mint.Replace(t.Context(), "n", idmint.Spec{Kind: idmint.Serial, Template: "A{seq}"})))
			if id, err := seq.NextString(t.Context()); err != nil || id[0] != 'A' {
				t.Errorf("got %q and %v", id, err)
			}
			wantError(t, errorOf(seq.Next(t.Context())), idmint.ErrInvalid)

			n, _, seq = simulate(t, `{"kind":"serial","template":"A{seq}"}`, client.WithBuffer(size))
			must(t, errorOf(n.mint.Replace(t.Context(), "n", idmint.Spec{Kind: idmint.Counter})))
			time.Sleep(10 * time.Second)
			must(t, errorOf(seq.Next(t.Context())))
		})
	}
}

func TestDryRunsOfARaise(t *testing.T) {
	_, _, seq := simulate(t, counter)
	raised, err := seq.PreviewRaise(t.Context(), 41)
	must(t, err)
	skipped, err := seq.PreviewSkip(t.Context(), 100, idmint.SkipOptions{})
	if must(t, err); raised.Example != "42" || skipped.Example != "101" {
		t.Errorf("the next IDs would be %s and %s", raised.Example, skipped.Example)
	}
	wantNext(t, seq, "1")
}

func TestExportReadsEveryPage(t *testing.T) {
	n, c, _ := simulate(t, counter)
	for i := range 1001 {
		servertest.Define(t, n.mint, fmt.Sprintf("s%04d", i), `{"kind":"ulid"}`)
	}
	count := 0
	for d, err := range c.Export(t.Context(), "n") {
		if must(t, err); d.Name != fmt.Sprintf("s%04d", count) || d.Spec.Kind != idmint.ULID {
			t.Fatalf("definition %d is %+v", count, d)
		}
		count++
	}
	if count != 1001 {
		t.Errorf("it gave %d definitions", count)
	}
}
