package storetest

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/idmint/idmint/store"
)

// awkward holds keys that a collation, a pattern, a path or a renaming of day
// counters would merge, lose or put out of order.
var awkward = []string{
	"a", "A", "a ", "a  ", " a", "\u0430", "\uff41", "\u00e1", "a\u0301", "ss", "ß", "1", "01", "1.0",
	"订单", "订单/2026:12:25/", "注文", "\u00a0", "\ue000", "\ufffd", "😀", "😁", "\U0010ffff", "\U0010ffffa",
	"a%", "a%b", "a_", "a_b", "axb", "a*", "a*b", "a?", "a[", "a[x]b", "a]", `a\`, `a\b`, `a\%`, "a%2F", "a+b", "a b",
	"a'b", `a"b`, "a$1", "{", "}", "{}", "{a}", "{a}b", "a{b}",
	".", "..", "./a", "a/.", "a/..", "a/../b", "/", "//", "/a", "a/", "a//", "a/b", "a/b/", "a/b/c", "a.b", "a0", ":", "a:", "a:b", "~",
	"order", "order/", "order//", "order//berlin", "order/2026/", "order/2026:12/", "order/2026:12:24/",
	day, "order/2026:12:25", "order/2026:12:25/berlin", "order/2026:12:25:10/", "order/2026:12:26/", "order/worker/7",
	"Order/2026:12:25/", "order-b/2026:12:25/", "order:2026/2026:12:25/", "order:2026/12:25/", "orders/2026:12:25/",
	"a*/2026:12:25/", "{a}/2026:12:25/", "icr:order:2026:12:25", "idmint:order",
	strings.Repeat("k", store.MaxKey), strings.Repeat("k", store.MaxKey-1), strings.Repeat("k", store.MaxKey-1) + "l",
	strings.Repeat("😀", store.MaxKey/4), strings.Repeat("/", store.MaxKey),
}

func valueOf(key string) int64   { return double + int64(crc32.ChecksumIEEE([]byte(key))) }
func recordOf(key string) []byte { return []byte("record of " + key) }

// fill makes a counter and a record for each key, with values that tell them apart.
func (s *suite) fill(st store.Store, keys []string) {
	s.Helper()
	var wg sync.WaitGroup
	for share := range slices.Chunk(keys, len(keys)/4+1) {
		wg.Go(func() {
			for _, key := range share {
				if g, err := st.Reserve(s.ctx, take(key, valueOf(key))); err != nil || g.Was != 0 {
					s.Errorf("the first Reserve on %q = %+v, %v", key, g, err)
				}
				s.want(fmt.Sprintf("the first Swap on %q", key), st.Swap(s.ctx, key, nil, recordOf(key)), nil)
			}
		})
	}
	wg.Wait()
	if s.Failed() {
		s.FailNow()
	}
}

// wantList checks both lists of a store that was filled with keys.
func (s *suite) wantList(st store.Store, prefix, after string, keys []string) {
	s.Helper()
	want := slices.DeleteFunc(slices.Sorted(slices.Values(keys)), func(key string) bool {
		return !strings.HasPrefix(key, prefix) || key <= after
	})
	var counters, records []string
	for c, err := range st.Counters(s.ctx, prefix, after) {
		if err != nil || c.Value != valueOf(c.Key) {
			s.Fatalf("Counters(%q, %q) gave %+v, %v", prefix, after, c, err)
		}
		counters = append(counters, c.Key)
	}
	for r, err := range st.Records(s.ctx, prefix, after) {
		if err != nil || !bytes.Equal(r.Value, recordOf(r.Key)) {
			s.Fatalf("Records(%q, %q) gave %q, %v", prefix, after, r, err)
		}
		records = append(records, r.Key)
	}
	if !slices.Equal(counters, want) {
		s.Fatalf("Counters(%q, %q)\n got %.40q\nwant %.40q", prefix, after, counters, want)
	}
	if !slices.Equal(records, want) {
		s.Fatalf("Records(%q, %q)\n got %.40q\nwant %.40q", prefix, after, records, want)
	}
}

func distinctKeys(s *suite) {
	st := s.open()
	s.fill(st, awkward)
	var kept []string
	for i, key := range awkward {
		s.wantValue(st, key, valueOf(key))
		s.wantRecord(st, key, recordOf(key))
		if i%2 == 1 {
			kept = append(kept, key)
			continue
		}
		s.want("Drop", st.Drop(s.ctx, key), nil)
		s.want("Swap", st.Swap(s.ctx, key, recordOf(key), nil), nil)
	}
	s.wantList(st, "", "", kept)
}

func prefixes(s *suite) {
	st := s.open()
	s.wantList(st, "", "", nil)
	s.fill(st, awkward)
	for _, prefix := range []string{
		"", "a", "A", "a ", "a%", "a_", "a*", "a?", "a[", `a\`, "{", "{a}", ".", "/", "a/", "a/b", "订", "😀", "\U0010ffff", "none", "icr:",
		"ord", "order", "order/", "order:", "order/20", "order/2026:12", "order/2026:12:2", "order/2026:12:25", day, day + "b",
		strings.Repeat("k", store.MaxKey),
	} {
		s.wantList(st, prefix, "", awkward)
	}
	for _, c := range []struct{ prefix, after string }{
		{"", "a"}, {"", "a/"}, {"", "b"}, {"", day}, {"", "\ufffd"}, {"", "\U0010ffffa"}, {"a", "a"}, {"a", "a "},
		{"order/", "a"}, {"order/", "order"}, {"order/", "order/"}, {"order/", "order/2026:12:2"},
		{"order/", "order/2026:12:24/"}, {"order/", day}, {"order/", "p"}, {day, day},
	} {
		s.wantList(st, c.prefix, c.after, awkward)
	}
}

// longLists spans three pages of the largest size that drivers use, 500.
func longLists(s *suite) {
	st := s.open()
	others := []string{"long", "long0"}
	var keys []string
	for i := range 1010 {
		keys = append(keys, fmt.Sprintf("long/%d:12:25/%s", 2000+i, strings.Repeat("x", i%2)))
	}
	all := slices.Concat(keys, others)
	s.fill(st, all)
	s.wantList(st, "", "", all)
	s.wantList(st, "long/", keys[9], all)

	// A list that is left early must not hold on to a connection.
	for range 20 {
		for c, err := range st.Counters(s.ctx, "long/20", "") {
			s.want("Counters", err, nil)
			s.wantValue(st, keys[0], c.Value)
			break
		}
		for r, err := range st.Records(s.ctx, "long/20", "") {
			s.want("Records", err, nil)
			s.wantRecord(st, keys[0], r.Value)
			break
		}
	}

	// Paging by position would skip keys here.
	for c, err := range st.Counters(s.ctx, "long/", "") {
		s.want("Counters", err, nil)
		s.want("Drop", st.Drop(s.ctx, c.Key), nil)
	}
	for r, err := range st.Records(s.ctx, "long/", "") {
		s.want("Records", err, nil)
		s.want("Swap", st.Swap(s.ctx, r.Key, r.Value, nil), nil)
	}
	s.wantList(st, "", "", others)
}
