package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/idmint/idmint/store"
)

// wantRecord checks what a record holds. An empty want means that it is missing.
func (s *suite) wantRecord(st store.Store, key string, want []byte) {
	s.Helper()
	var wantErr error
	if len(want) == 0 {
		wantErr = store.ErrNotFound
	}
	if got, err := st.Get(s.ctx, key); !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
		s.Fatalf("Get(%q) = %.40q, %v, want %.40q, %v", key, got, err, want, wantErr)
	}
}

func swap(s *suite) {
	writer, reader := s.open(), s.open()
	var held string
	for _, step := range []struct{ old, value string }{
		{"a", "b"}, {"a", ""}, {"a", "a"},
		{"", "a"},
		{"", "a"}, {"", "b"}, {"b", "a"}, {"b", "b"}, {"b", ""}, {"A", "b"}, {"a ", "b"}, {"a\x00", "b"},
		{"a", "a"},
		{"a", "10"},
		{"1", "b"}, {"10.0", "b"}, {"1e1", "b"},
		{"10", ""},
		{"10", ""}, {"10", "b"},
		{"", "c"},
	} {
		want := store.ErrChanged
		if step.old == held {
			want, held = nil, step.value
		}
		err := writer.Swap(s.ctx, "key", []byte(step.old), []byte(step.value))
		s.want(fmt.Sprintf("Swap from %q to %q", step.old, step.value), err, want)
		s.wantRecord(reader, "key", []byte(held))
	}
}

func recordContents(s *suite) {
	st := s.open()
	large := make([]byte, store.MaxRecord)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // never fails
	twin := bytes.Clone(large)
	twin[len(twin)-1]++

	var old []byte
	for _, value := range [][]byte{{0}, {0, 0}, []byte("\xff\xfe'\"\\\r\n\x00 "), []byte("007"), twin, large} {
		s.want("Swap", st.Swap(s.ctx, "key", old, value), nil)
		s.wantRecord(st, "key", value)
		old = value
	}
	s.want("Swap from a value whose last byte differs", st.Swap(s.ctx, "key", twin, nil), store.ErrChanged)

	// Together these pass what some servers put in one reply.
	const count = 10
	for i := range count - 1 {
		s.want("Swap", st.Swap(s.ctx, "key"+strconv.Itoa(i), nil, large), nil)
	}
	var listed []store.Record
	for r, err := range st.Records(s.ctx, "", "") {
		s.want("Records", err, nil)
		listed = append(listed, r)
	}
	if len(listed) != count {
		s.Errorf("listed %d large records, want %d", len(listed), count)
	}
	for _, r := range listed {
		if !bytes.Equal(r.Value, large) {
			s.Errorf("the list changed the contents of %q", r.Key)
		}
		clear(r.Value)
	}
	s.wantRecord(st, "key", large)
}

// swapRace wants one winner for each creation, change and deletion.
func swapRace(s *suite) {
	const records = 10
	key := func(i int) string { return "race/" + strconv.Itoa(i) }
	st := s.open()
	var held [records][]byte
	for _, phase := range []string{"create", "change", "delete"} {
		var winners [records]atomic.Int32
		var won [records]atomic.Pointer[[]byte]
		s.race(func(racer int, st store.Store) {
			var value []byte
			if phase != "delete" {
				value = fmt.Append(nil, phase, racer)
			}
			for i := range records {
				if err := st.Swap(s.ctx, key(i), held[i], value); err != nil {
					s.want("a lost Swap", err, store.ErrChanged)
					continue
				}
				winners[i].Add(1)
				won[i].Store(&value)
			}
		})
		for i := range records {
			if n := winners[i].Load(); n != 1 {
				s.Fatalf("%d racers could %s %q, want 1", n, phase, key(i))
			}
			held[i] = *won[i].Load()
			s.wantRecord(st, key(i), held[i])
		}
	}
}

// sameValueRace wants Swaps to the same value to succeed side by side, and never
// to undo a change.
func sameValueRace(s *suite) {
	const swaps = 3
	st, old, changed := s.open(), []byte("old"), []byte("changed")
	s.want("Swap", st.Swap(s.ctx, "key", nil, old), nil)
	s.race(func(_ int, st store.Store) {
		for range swaps {
			s.want("Swap to the same value", st.Swap(s.ctx, "key", old, old), nil)
		}
	})
	s.race(func(racer int, st store.Store) {
		for i := range swaps {
			if racer == 0 && i == 1 {
				s.want("Swap beside Swaps to the same value", st.Swap(s.ctx, "key", old, changed), nil)
			} else if err := st.Swap(s.ctx, "key", old, old); err != nil {
				s.want("Swap to the same value", err, store.ErrChanged)
			}
		}
	})
	s.wantRecord(st, "key", changed)
}
