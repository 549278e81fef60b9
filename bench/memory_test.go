package bench

import (
	"crypto/aes"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"

	"github.com/idmint/idmint"
)

// many is the goroutines of a contended run.
const many = 16

func allocations(what string, call func()) {
	fmt.Printf("  allocations for %s: %.0f\n", what, testing.AllocsPerRun(100_000, call))
}

func BenchmarkTrendCounter(b *testing.B) {
	s := define(b, openStore(b, sqliteURL(b)), "order", trend)
	shared := new(struct {
		_ [128]byte
		n atomic.Int64
		_ [128]byte
	})
	for _, goroutines := range []int{1, many} {
		compare(fmt.Sprintf("Trend counter on SQLite, counted for statistics, %d goroutines", goroutines),
			one(drawing("idmint", goroutines, s)),
			loop("atomic add", goroutines, func(int) int {
				for range burst {
					shared.n.Add(1)
				}
				return burst
			}))
	}
	allocations("Next", func() { must(s.Next(ctx)) })
}

func BenchmarkSnowflake(b *testing.B) {
	st := openStore(b, sqliteURL(b))
	s := define(b, st, "default", idmint.Spec{Kind: idmint.Snowflake})
	compare("Snowflake on the default layout", []contender{drawing("1 goroutine", 1, s), drawing("16 goroutines", many, s)},
		contender{"the layout's limit", func() float64 { return 4_096_000 }})
	id := must(s.Next(ctx))
	fmt.Printf("  the last ID's time is %v behind the clock\n", time.Since(must(s.Decode(ctx, id.String())).Time).Truncate(time.Millisecond))
	allocations("Next", func() { must(s.Next(ctx)) })

	wide := define(b, st, "wide", idmint.Spec{Kind: idmint.Snowflake, Layout: "time:41,worker:2,sequence:20"})
	bwmarrin.NodeBits, bwmarrin.StepBits = 2, 20
	node := must(bwmarrin.NewNode(1))
	sony := must(sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 1, nil }}))
	for _, goroutines := range []int{1, many} {
		compare(fmt.Sprintf("Snowflake with a 20-bit sequence, %d goroutines", goroutines),
			one(drawing("idmint", goroutines, wide)),
			loop("bwmarrin/snowflake", goroutines, func(int) int {
				for range burst {
					node.Generate()
				}
				return burst
			}),
			loop("sonyflake, on its own layout", goroutines, func(int) int { must(sony.NextID()); return 1 }))
	}
}

var sink string

func BenchmarkSerial(b *testing.B) {
	s := define(b, openStore(b, sqliteURL(b)), "order", idmint.Spec{Kind: idmint.Serial, Template: "{yyyyMMddHHmmss}-{seq:12}", Order: idmint.Trend})
	var n atomic.Int64
	compare("Trend serial as text",
		one(loop("idmint", 1, func(int) int {
			for range burst {
				sink = must(s.NextString(ctx))
			}
			return burst
		})),
		loop("time.Format with fmt.Sprintf", 1, func(int) int {
			for range burst {
				sink = fmt.Sprintf("%s-%012d", time.Now().Format("20060102150405"), n.Add(1))
			}
			return burst
		}))
	allocations("NextString", func() { sink = must(s.NextString(ctx)) })
}

func BenchmarkTemplates(b *testing.B) {
	st := openStore(b, sqliteURL(b))
	var defined int
	printing := func(template, note string, spec idmint.Spec, call func(*idmint.Sequence) *idmint.Sequence) contender {
		defined++
		spec.Kind, spec.Template, spec.Order = idmint.Serial, template, idmint.Trend
		s := call(define(b, st, fmt.Sprint("serial", defined), spec))
		allocations(template+note, func() { sink = must(s.NextString(ctx)) })
		return loop(template+note, 1, func(int) int {
			for range burst {
				sink = must(s.NextString(ctx))
			}
			return burst
		})
	}
	plain := func(s *idmint.Sequence) *idmint.Sequence { return s }
	const usual = "INV-{yyyy}-{seq:12}"
	compare("Templates, in trend order", []contender{
		printing("{fy:4}-{fyend:2}/Q{Q}/{seq:5+}", "", idmint.Spec{YearStarts: "04-01"}, plain),
		printing("{YYYY}W{ww}-{seq:9:base36}{check:alnum}", "", idmint.Spec{}, plain),
		printing("RF{check:rf}{yyyy}{seq:12}", "", idmint.Spec{}, plain),
		printing("{scope}-{yyyy}-{seq:12}", "", idmint.Spec{Scopes: "north,south"}, func(s *idmint.Sequence) *idmint.Sequence { return s.Scope("north") }),
		printing("{shard:2}-{yyyy}-{seq:12}", "", idmint.Spec{Shards: 16}, func(s *idmint.Sequence) *idmint.Sequence { return s.Shard(12345) }),
		printing(usual, " with a date", idmint.Spec{}, func(s *idmint.Sequence) *idmint.Sequence { return s.On(time.Now().UTC()) }),
	}, printing(usual, "", idmint.Spec{}, plain))
}

func BenchmarkHiding(b *testing.B) {
	st := openStore(b, sqliteURL(b))
	counter := define(b, st, "counter", idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend, Hide: true, Max: 999_999_999_999})
	hiddenStamp := define(b, st, "stamp", idmint.Spec{Kind: idmint.Stamp, Order: idmint.Trend, Hide: true})
	cipher, block := must(aes.NewCipher(make([]byte, 32))), make([]byte, aes.BlockSize)
	compare("Hidden trend IDs", []contender{drawing("counter of 12 digits", 1, counter), drawing("stamp", 1, hiddenStamp)},
		loop("ten AES-256 blocks", 1, func(int) int {
			for range 10 * burst {
				cipher.Encrypt(block, block)
			}
			return burst
		}))
	allocations("Next", func() { must(counter.Next(ctx)) })
}

// BenchmarkLatency times single calls on a new node, whose blocks are small at
// first, and then on a runway so short that they keep turning over.
func BenchmarkLatency(b *testing.B) {
	fmt.Println("\nLatency of one call to a trend counter on SQLite, with the two clock readings")
	for _, runway := range []time.Duration{10 * time.Minute, 20 * time.Millisecond} {
		mint := openMint(b, openStore(b, sqliteURL(b)))
		s := must(mint.Define(ctx, "order", idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend, Runway: runway}))
		took := make([]time.Duration, 20_000_000)
		for i := range took {
			start := time.Now()
			must(s.Next(ctx))
			took[i] = time.Since(start)
		}
		slices.Sort(took)
		at := func(share float64) time.Duration { return took[int(share*float64(len(took)-1))] }
		fmt.Printf("  runway %-6v %4d blocks   p50 %v   p99 %v   p99.9 %v   worst %v\n", runway, mint.Metrics().Reservations, at(.5), at(.99), at(.999), at(1))
	}
}
