package console_test

import (
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/server/servertest"
)

func TestUnusableSequencesAndAStoreThatOnlyReads(t *testing.T) {
	st := servertest.NewStore()
	s := serve(t, st, "")
	servertest.DefineFromLaterRelease(t, st)
	define(t, s.mint, "old", idmint.Spec{Kind: idmint.Counter})
	b := newBrowser(t, refusal(503))

	b.open(s.url)
	b.see("#results", "Unusable")
	b.see("#results", "upgrade idmint")
	b.see("#results", "old")
	b.open(s.url + "#/sequence?name=new-kind")
	b.see("[role=alert]", "upgrade idmint")

	st.ReadOnly.Store(true)
	b.open(s.url + "#/stores")
	b.see("#stores", "cannot issue IDs now")
	b.see("#stores", "the disk is full")
}
