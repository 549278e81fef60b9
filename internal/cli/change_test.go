package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/cli/specfile"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store/memstore"
)

func TestApplyDoesNotClaimARivalsDefinition(t *testing.T) {
	a, _, _ := testApp()
	mint := servertest.Mint(t, servertest.NewStore())
	entries, err := specfile.Read(strings.NewReader("sequences: {a: {kind: counter}, b: {kind: counter, order: trend}, c: {kind: counter}}"))
	servertest.Must(t, err)
	changes, err := new(applyCmd).plan(t.Context(), a, adaptMint(mint), entries)
	servertest.Must(t, err)
	servertest.Define(t, mint, "a", `{"kind":"counter"}`)
	b := servertest.Define(t, mint, "b", `{"kind":"counter"}`)
	_, err = a.carryOut(t.Context(), adaptMint(mint), changes)
	servertest.Must(t, err)
	for i, want := range []string{actionNone, actionUpdate, actionDefine} {
		if changes[i].Action != want {
			t.Errorf("%s: got %s, want %s", changes[i].Name, changes[i].Action, want)
		}
	}
	if b.Spec().Order != idmint.Trend {
		t.Error("the file's order was not applied")
	}
}

func TestApplyChecksTheFormatBeforeAnyChange(t *testing.T) {
	a, _, _ := testApp()
	st := memstore.New()
	servertest.Must(t, st.Swap(t.Context(), "store", nil, []byte(`{"format":1,"id":"0123456789abcdef"}`)))
	a.node = &node{mint: servertest.Mint(t, st), store: st}
	servertest.Define(t, a.node.mint, "shop", `{"kind":"serial","template":"{scope}-{seq:3}"}`)
	for entry, refused := range map[string]bool{
		"b: {kind: counter}":                                           false,
		"b: {kind: counter, gapless: true}":                            true,
		`shop: {kind: serial, template: "{scope}-{seq:3}", scopes: a}`: true,
	} {
		entries, err := specfile.Read(strings.NewReader("sequences: {a: {kind: counter}, " + entry + "}"))
		servertest.Must(t, err)
		_, err = new(applyCmd).plan(t.Context(), a, adaptMint(a.node.mint), entries)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "run idmint upgrade") {
			t.Errorf("%s: got the error %v", entry, err)
		}
	}
}

func TestALongSkipIsNotSilent(t *testing.T) {
	for terminal, want := range map[bool]string{true: "\r1,001 counters moved on", false: "idmint: 1,002 counters moved on so far\n"} {
		synctest.Test(t, func(t *testing.T) {
			a, _, errs := testApp()
			a.stderr.terminal = terminal
			moved := a.skipProgress()
			moved.next()(1000)
			second := moved.next()
			second(1)
			time.Sleep(skipNoteEvery)
			second(2)
			second(3)
			if moved.stop(); !strings.Contains(errs.String(), want) || !terminal && errs.String() != want {
				t.Errorf("got %q, want %q", errs, want)
			}
		})
	}
}
