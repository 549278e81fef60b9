package proctest

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// shopper draws from a serial on one server, so that no other can hide a failure.
type shopper struct {
	seq          *client.Sequence
	ids          []string
	narrow, wide atomic.Int64
}

func (s *shopper) draw(t *testing.T, halt *atomic.Bool) {
	for !halt.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		id, err := s.seq.NextString(ctx)
		if cancel(); err != nil {
			t.Errorf("%s: %v", s.seq.Name(), err)
			return
		}
		if s.ids = append(s.ids, id); len(id) == len("ORD-000001") {
			s.narrow.Add(1)
		} else {
			s.wide.Add(1)
		}
		time.Sleep(time.Millisecond) // leaves the servers their share of a small machine
	}
}

// refusals counts the replies that are no success, which a client would retry unseen.
type refusals struct{ atomic.Int64 }

func (r *refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		r.Add(1)
	}
	return reply, err
}

func TestASerialIsWidenedUnderLoad(t *testing.T) {
	testserver.Long(t)
	t.Parallel()
	u := on(t, testserver.Postgres(t).Fresh(t))
	orders := []idmint.Order{idmint.Strict, idmint.Trend} // which are the names too
	var halt atomic.Bool
	var running sync.WaitGroup
	var failed refusals
	stop := func() {
		halt.Store(true)
		running.Wait()
	}
	var urls []string
	for range 3 {
		_, url := serve(u)
		urls = append(urls, url)
	}
	defer stop()
	var shoppers []*shopper
	for _, url := range urls {
		c, err := client.Open(t.Context(), []string{url}, client.WithHTTPClient(&http.Client{Transport: &failed}))
		check(t, err)
		t.Cleanup(func() { c.Close() })
		for _, order := range slices.Concat(orders, orders) {
			seq, err := c.Define(t.Context(), string(order), idmint.Spec{Kind: idmint.Serial, Template: "ORD-{seq:6}", Order: order, Runway: time.Second})
			check(t, err)
			s := &shopper{seq: seq}
			shoppers = append(shoppers, s)
			running.Go(func() { s.draw(t, &halt) })
		}
	}
	for _, s := range shoppers {
		eventually(t, "narrow IDs", func() bool { return s.narrow.Load() >= 50 || t.Failed() })
	}
	u.run("replace strict --template ORD-{seq:9}")
	u.run("replace trend --template ORD-{seq:9} --server", urls[0])
	for _, s := range shoppers {
		eventually(t, "wide IDs", func() bool { return s.wide.Load() >= 50 || t.Failed() })
	}
	if stop(); failed.Load() > 0 || t.Failed() {
		t.Fatalf("%d requests failed", failed.Load())
	}

	counts := map[string][]int64{}
	for _, s := range shoppers {
		counts[s.seq.Name()] = append(counts[s.seq.Name()], numbers(t, "ORD-", s.ids)...)
		for _, id := range []string{s.ids[0], s.ids[s.narrow.Load()-1], s.ids[len(s.ids)-1]} {
			parts, err := s.seq.Decode(t.Context(), id)
			if check(t, err); *parts.Counter != numbers(t, "ORD-", []string{id})[0] {
				t.Errorf("%s decodes as %+v", id, parts)
			}
		}
	}
	// The count carries on, so not even the numbers repeat.
	t.Logf("%d strict and %d trend IDs", len(counts["strict"]), len(counts["trend"]))
	wantOneTo(t, len(counts["strict"]), counts["strict"])
	wantDistinct(t, counts["trend"])
}
