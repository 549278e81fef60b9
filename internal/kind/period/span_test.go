package period

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func mustZone(t rapid.TB, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func instant(t rapid.TB, text string) int64 {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at.UnixMilli()
}

func shown(unit Unit, zone *time.Location, ms int64) (key string, offset int64) {
	at := time.UnixMilli(ms).In(zone)
	_, seconds := at.Zone()
	switch unit {
	case Week:
		year, week := at.ISOWeek()
		key = fmt.Sprintf("%d:W%02d", year, week)
	case Quarter:
		key = fmt.Sprintf("%d:Q%d", at.Year(), (at.Month()+2)/3)
	default:
		key = at.Format("2006:01:02:15:04:05")[:map[Unit]int{Year: 4, Month: 7, Day: 10, Hour: 13, Minute: 16, Second: 19}[unit]]
	}
	return key, int64(seconds) * 1000
}

func TestNeverInAFixedZoneIsAllTime(t *testing.T) {
	want := Span{From: math.MinInt64, To: math.MaxInt64, Offset: 8 * 3600_000}
	if got := At(Never, mustZone(t, "+08:00"), 12345); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBounds(t *testing.T) {
	for _, c := range []struct{ zone, key, from, to string }{
		{"Asia/Shanghai", "2026:12:25", "2026-12-24T16:00:00Z", "2026-12-25T16:00:00Z"},
		{"Europe/Berlin", "2026", "2025-12-31T23:00:00Z", "2026-12-31T23:00:00Z"},
		{"Europe/Berlin", "2040:12", "2040-11-30T23:00:00Z", "2040-12-31T23:00:00Z"},
		{"Europe/Berlin", "2026:10:25:02", "2026-10-25T00:00:00Z", "2026-10-25T02:00:00Z"},
		{"Europe/Berlin", "2026:10:25:02:30:00", "2026-10-25T00:30:00Z", "2026-10-25T01:30:01Z"},
		{"Europe/Berlin", "2025:W01", "2024-12-29T23:00:00Z", "2025-01-05T23:00:00Z"},
		{"UTC", "2026:W53", "2026-12-28T00:00:00Z", "2027-01-04T00:00:00Z"},
		{"Europe/Berlin", "2026:Q1", "2025-12-31T23:00:00Z", "2026-03-31T22:00:00Z"},
		{"Asia/Kolkata", "2026@04-01", "2026-03-31T18:30:00Z", "2027-03-31T18:30:00Z"},
		{"UTC", "2026:Q4@04-06", "2027-01-06T00:00:00Z", "2027-04-06T00:00:00Z"},
		{"UTC", "2026:Q2@11-30", "2027-03-01T00:00:00Z", "2027-05-30T00:00:00Z"},
		{"America/Sao_Paulo", "2018:11:04", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"},
	} {
		_, from, to, ok := Bounds(c.key, mustZone(t, c.zone))
		if !ok || from != instant(t, c.from) || to != instant(t, c.to) {
			t.Errorf("%+v: got %d, %d, %t", c, from, to, ok)
		}
	}
	for _, key := range []string{"worker", "2026:13", "2026:02:30", "2026-12-25", "26", "2026:03:29:02",
		"2026:W00", "2025:W53", "2026:W1", "2026:Q5", "2026:Q0", "2026:W01@04-01", "2026@02-29", "2026@01-01", "2026@13-01"} {
		if _, _, _, ok := Bounds(key, mustZone(t, "Europe/Berlin")); ok {
			t.Errorf("%q has bounds", key)
		}
	}
}

func TestLatestInARepeatedHour(t *testing.T) {
	zone, ms := mustZone(t, "Europe/Berlin"), instant(t, "2026-10-25T01:10:00Z")
	if at, latest := At(Minute, zone, ms).Key, Latest(Minute, zone, ms); at != "2026:10:25:02:10" || latest != "2026:10:25:02:59" {
		t.Errorf("At is %s and Latest is %s", at, latest)
	}
}

func TestSpanProperties(t *testing.T) {
	awkward := [][2]string{
		{"Europe/Berlin", "2026-03-29T01:00:00Z"},
		{"Europe/Berlin", "2026-10-25T01:00:00Z"},
		{"Europe/Berlin", "2040-12-31T00:00:00Z"},         // the last day of a leap year
		{"America/Sao_Paulo", "2018-02-18T02:00:00Z"},     // turned back at midnight
		{"America/St_Johns", "2006-10-29T02:31:00Z"},      // turned back across midnight
		{"Australia/Lord_Howe", "2026-04-04T15:00:00Z"},   // by half an hour
		{"Pacific/Apia", "2011-12-30T10:00:00Z"},          // skipped a day
		{"America/Ciudad_Juarez", "2022-11-30T06:00:00Z"}, // took a new rule
		{"-05:30", "1970-01-01T00:00:00Z"},
	}
	for _, c := range awkward {
		t.Run(c[0], rapid.MakeCheck(func(t *rapid.T) {
			zone := mustZone(t, c[0])
			unit := rapid.SampledFrom(Units).Draw(t, "unit")
			scale := rapid.SampledFrom([]int64{1, 1000, 60_000, 3600_007, 86400_011}).Draw(t, "scale")
			ms := instant(t, c[1]) + scale*rapid.Int64Range(-400, 400).Draw(t, "steps")

			s := At(unit, zone, ms)
			if !s.Contains(ms) || s.Contains(s.To) {
				t.Fatalf("%+v is not around %d", s, ms)
			}
			lo, hi := max(s.From, ms-1e12), min(s.To-1, ms+1e12)
			for _, at := range []int64{ms, lo, hi, rapid.Int64Range(lo, hi).Draw(t, "inside")} {
				if key, offset := shown(unit, zone, at); key != s.Key || offset != s.Offset {
					t.Fatalf("%+v holds %d, which shows %q at offset %d", s, at, key, offset)
				}
			}

			got, from, to, ok := Bounds(s.Key, zone)
			if !ok || got != unit || from > s.From || to < s.To {
				t.Fatalf("%+v has the bounds %s, %d, %d, %t", s, got, from, to, ok)
			}
			for at, inside := range map[int64]bool{from - 1: false, from: true, to - 1: true, to: false} {
				if key, _ := shown(unit, zone, at); unit != Never && (key == s.Key) != inside {
					t.Fatalf("%q lasts from %d to %d, but %d shows %q", s.Key, from, to, at, key)
				}
			}

			latest := Latest(unit, zone, ms)
			earlier, _ := shown(unit, zone, ms-rapid.Int64Range(0, 7200_000).Draw(t, "back"))
			if _, first, _, ok := Bounds(latest, zone); !ok || first > ms || latest < s.Key || latest < earlier {
				t.Fatalf("Latest is %q at %q, after %q", latest, s.Key, earlier)
			}
		}))
	}
}
