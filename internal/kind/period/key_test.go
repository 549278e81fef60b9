package period

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseYearStart(t *testing.T) {
	for text, want := range map[string]string{
		"04-01": "04-01", " 4-6\r\n": "04-06", "--10-01": "10-01", "1st JULY": "07-01", "apr 1": "04-01", "12-31": "12-31", "01-01": "01-01",
	} {
		if got, err := ParseYearStart(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for text, words := range map[string]string{
		"02-29": "use 03-01", "04-31": "04-01", "13-01": "04-01", "01/04": "month and then the day", "2026-04-01": "04-01", "": "04-01",
	} {
		if _, err := ParseYearStart(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// TestKeysTileTimeInOrder holds keys to what sweeps, skips and stores assume.
func TestKeysTileTimeInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		starts, err := ParseYearStart(time.Date(2026, 1, rapid.IntRange(1, 365).Draw(t, "starts"), 0, 0, 0, 0, time.UTC).Format("01-02"))
		if err != nil {
			t.Fatal(err)
		}
		unit := rapid.SampledFrom(Units[1:]).Draw(t, "unit").From(starts)
		if unit == Day && starts%2 == 0 {
			unit = OwnDay
		}
		wall, last := time.Date(rapid.IntRange(2, 9900).Draw(t, "year"), 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), ""
		wall, _ = unit.Around(wall)
		for range 60 {
			key := unit.Key(wall)
			got, from, to, ok := Bounds(key, time.UTC)
			if !ok || got != unit || from != wall || unit.Key(to-1) != key {
				t.Fatalf("%q starts at %d, and has the bounds %d, %d, %t", key, wall, from, to, ok)
			}
			if key <= last || last != "" && len(key) != len(last) || (strings.Count(key, ":") >= 2) != (unit >= Day) {
				t.Fatalf("%q follows %q", key, last)
			}
			if back, err := unit.ParseKey("period", strings.ToLower(Spell(key))); back != key {
				t.Fatalf("%q is spelled %q, which reads as %q, %v", key, Spell(key), back, err)
			}
			wall, last = to, key
		}
	})
}

func TestSpell(t *testing.T) {
	for key, want := range map[string]string{
		"": "", "2026:12:25:17:08": "2026-12-25T17:08", "2026:W52": "2026-W52", "2026@04-01": "FY2026", "2026:Q3@04-01": "FY2026-Q3",
	} {
		if got := Spell(key); got != want {
			t.Errorf("%q: got %q", key, got)
		}
	}
	if _, err := Week.ParseKey("period", "2026-12"); err == nil || !strings.Contains(err.Error(), "like 2026-W52") {
		t.Errorf("got %v", err)
	}
}

func TestParseDay(t *testing.T) {
	for _, text := range []string{"2026-03-31", " 2026/3/31\r\n", "20260331", "31 March 2026", "31.03.2026", "2026年3月31日"} {
		if got, err := ParseDay("date", text); err != nil || got.Format(time.RFC3339) != "2026-03-31T00:00:00Z" {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for text, words := range map[string]string{
		"2026-03": "whole month", "2026-03-31T23:00:00Z": "time of day", "2026-02-30": "not a date", "03/04/2026": "two ways",
	} {
		if _, err := ParseDay("date", text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
