package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
)

func TestDatesAndShardsBypassTheBuffer(t *testing.T) {
	_, c, seq := simulate(t, `{"kind":"serial","template":"{scope}/{yyyy}/{seq}"}`, client.WithBuffer(100))
	_, err := seq.Scope("a").NextString(t.Context())
	must(t, err)
	old := seq.On(time.Date(2020, 12, 31, 23, 0, 0, 0, time.FixedZone("", -5*3600))).Scope("a")
	wantNext(t, old, "a/2020/1")
	must(t, old.Raise(t.Context(), 7))
	wantNext(t, old.Once("k"), "a/2020/8")
	var scopes string
	for s, err := range old.Scopes(t.Context(), "") {
		must(t, err)
		scopes += fmt.Sprint(s.Scope, s.Position)
	}
	found, err := c.Decode(t.Context(), "a/2020/8")
	if must(t, err); scopes != "a8" || len(found) != 1 || found[0].Name != "n" {
		t.Errorf("got %s and %+v", scopes, found)
	}

	_, _, seq = simulate(t, `{"kind":"counter","shards":4}`, client.WithBuffer(100))
	wantNext(t, seq.Shard(1), "5")
	wantNext(t, seq.Shard(6), "10")
	wantError(t, errorOf(seq.Next(t.Context())), idmint.ErrInvalid)
}
