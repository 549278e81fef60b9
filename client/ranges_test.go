package client_test

import (
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
)

// answerRanges has both servers give a reply of the test's own to requests for ranges, and counts those.
func answerRanges(n *network, status int, body string) (asked *atomic.Int64) {
	asked = new(atomic.Int64)
	n.faults["a"] = func(r *http.Request) (*http.Response, error) {
		if path.Base(r.URL.Path) != "ranges" {
			return n.pass(r)
		}
		asked.Add(1)
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	n.faults["b"] = n.faults["a"]
	return asked
}

func TestBufferTakesRanges(t *testing.T) {
	n, _, seq := simulate(t, `{"kind":"counter"}`, client.WithBuffer(4))
	answerRanges(n, 200, `{"ranges":[{"first":"50","step":"1","count":1},{"first":"70","step":"3","count":3}]}`)
	for _, want := range []string{"50", "70", "73", "76"} {
		wantNext(t, seq, want)
	}
	wantError(t, errorOf(seq.Once("k").Ranges(t.Context(), 4)), idmint.ErrInvalid)
}

func TestBufferTakesListsWhereRangesAreRefused(t *testing.T) {
	for body, status := range map[string]int{`{"code":"no_route"}`: 404, "<h1>a proxy</h1>": 403, `{"code":"invalid"}`: 400} {
		n, _, seq := simulate(t, `{"kind":"counter"}`, client.WithBuffer(4))
		asked := answerRanges(n, status, body)
		for i := range 20 {
			wantNext(t, seq, strconv.Itoa(i+1))
		}
		if asked.Load() != 1 {
			t.Errorf("after %s it asked for ranges %d times", body, asked.Load())
		}
	}
}

func TestWrongRangesAreNotUsed(t *testing.T) {
	n, _, seq := simulate(t, `{"kind":"counter"}`)
	for _, part := range []string{
		`"first":"1","step":"0","count":2`, `"first":"1","step":"1","count":1`, `"first":"1","step":"1","count":3`,
		`"first":"9223372036854775807","step":"1","count":2`,
	} {
		answerRanges(n, 200, `{"ranges":[{`+part+`}]}`)
		wantError(t, errorOf(seq.Ranges(t.Context(), 2)), idmint.ErrUnavailable)
	}
}

func TestBufferFollowsAReplacement(t *testing.T) {
	n, _, seq := simulate(t, `{"kind":"counter"}`, client.WithBuffer(4))
	must(t, errorOf(n.mint.Replace(t.Context(), "n", idmint.Spec{Kind: idmint.Serial, Template: "{seq:4}"})))
	if id, err := seq.NextString(t.Context()); len(id) != 4 || err != nil {
		t.Errorf("got %q and %v, want four digits", id, err)
	}
}
