package snowflake_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/snowflake"
)

func TestSuccessiveGeneratorsRise(t *testing.T) {
	var last int64
	for range 200 {
		g, err := snowflake.New(snowflake.Config{Worker: new(1023)})
		if err != nil {
			t.Fatal(err)
		}
		id, err := g.Next(t.Context())
		if err != nil || id <= last {
			t.Fatalf("got %d, %v after %d", id, err, last)
		}
		last = id
	}
}

func TestEpochTickAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := snowflake.Config{Layout: "time:1,worker:1,sequence:1", Epoch: time.Now(), Tick: time.Second, Worker: new(1)}
		g, err := snowflake.New(c)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []int64{0b110, 0b111} {
			if id, err := g.Next(t.Context()); id != want || err != nil {
				t.Fatalf("got %d, %v; want %d", id, err, want)
			}
		}
		if _, err := g.Next(t.Context()); !errors.Is(err, snowflake.ErrExhausted) {
			t.Errorf("got %v", err)
		}
		if p, err := snowflake.Decode(c, 0b111); err != nil || !p.Time.Equal(c.Epoch.Add(time.Second)) {
			t.Errorf("got %+v, %v", p, err)
		}
	})
}

func TestBadInput(t *testing.T) {
	for name, c := range map[string]snowflake.Config{
		"no worker":    {},
		"worker":       {Worker: new(1024)},
		"datacenter":   {Worker: new(0), Datacenter: new(32)},
		"layout":       {Worker: new(0), Layout: "time:60,sequence:12"},
		"tick":         {Worker: new(0), Tick: time.Microsecond},
		"future epoch": {Worker: new(0), Epoch: time.Now().Add(time.Hour)},
	} {
		if _, err := snowflake.New(c); !errors.Is(err, snowflake.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, layout := range []string{"js53", "unknown"} {
		if _, err := snowflake.Decode(snowflake.Config{Layout: layout}, 1<<53); !errors.Is(err, snowflake.ErrInvalid) {
			t.Errorf("%s: got %v", layout, err)
		}
	}
}
