package bench

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/cli/storeurl"
	"github.com/idmint/idmint/store"
)

var (
	rounds = flag.Int("rounds", 7, "how many times each contender runs")
	turn   = flag.Duration("turn", 500*time.Millisecond, "how long each contender runs in a round")
)

var ctx = context.Background()

// contender runs one turn, and returns how many IDs a second it made.
type contender struct {
	name string
	run  func() float64
}

// compare runs the contenders in turn, after a round to warm up, and prints the
// ratio of each of ours to each peer.
func compare(title string, ours []contender, peers ...contender) {
	all := slices.Concat(ours, peers)
	rates := make([][]float64, len(all))
	for round := range *rounds + 1 {
		for k := range all {
			i := (k + round) % len(all) // nobody always runs first
			if rate := all[i].run(); round > 0 {
				rates[i] = append(rates[i], rate)
			}
		}
	}
	fmt.Printf("\n%s\n", title)
	for i, c := range all {
		rate := median(rates[i])
		fmt.Printf("  %-34s %13.0f/s %10.1f ns", c.name, rate, 1e9/rate)
		for p := len(ours); i < len(ours) && p < len(all); p++ {
			ratios := make([]float64, *rounds)
			for round := range ratios {
				ratios[round] = rates[i][round] / rates[p][round]
			}
			fmt.Printf("   %.2f× (%.2f–%.2f) %s", median(ratios), slices.Min(ratios), slices.Max(ratios), all[p].name)
		}
		fmt.Println()
	}
}

func one(c contender) []contender { return []contender{c} }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// loop is a contender whose goroutines each call step until the turn ends. step
// makes some IDs and returns how many, so that cheap work can have a loop of its own.
func loop(name string, goroutines int, step func(goroutine int) int) contender {
	return contender{name, func() float64 {
		var total atomic.Int64
		var stop atomic.Bool
		var wg sync.WaitGroup
		start := time.Now()
		for g := range goroutines {
			wg.Go(func() {
				made := 0
				for !stop.Load() {
					made += step(g)
				}
				total.Add(int64(made))
			})
		}
		time.Sleep(*turn)
		stop.Store(true)
		wg.Wait()
		return float64(total.Load()) / time.Since(start).Seconds()
	}}
}

// callers is loop for work that makes one ID a call.
func callers(name string, goroutines int, call func() error) contender {
	return loop(name, goroutines, func(int) int { check(call()); return 1 })
}

// burst is how many IDs cheap work makes between two looks at the stop flag.
const burst = 1000

func drawing(name string, goroutines int, s *idmint.Sequence) contender {
	n := burst
	if s.Spec().Order == idmint.Strict {
		n = 1
	}
	return loop(name, goroutines, func(int) int {
		for range n {
			if _, err := s.Next(ctx); err != nil {
				panic(err)
			}
		}
		return n
	})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func openStore(b *testing.B, url string) store.Store {
	st := must(storeurl.Open(ctx, url))
	b.Cleanup(func() { _ = st.Close() })
	return st
}

func sqliteURL(b *testing.B) string { return "sqlite:" + b.TempDir() + "/idmint.db" }

func openMint(b *testing.B, st store.Store) *idmint.Mint {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	logging.Disable()
	mint := must(idmint.Open(ctx, st))
	b.Cleanup(func() { _ = mint.Close() })
	return mint
}

func define(b *testing.B, st store.Store, name string, spec idmint.Spec) *idmint.Sequence {
	return must(openMint(b, st).Define(ctx, name, spec))
}

var (
	stamp  = idmint.Spec{Kind: idmint.Stamp}
	strict = idmint.Spec{Kind: idmint.Counter}
	trend  = idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend}
)
