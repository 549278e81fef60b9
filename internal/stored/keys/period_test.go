package keys

import "testing"

func TestDailyOrShorter(t *testing.T) {
	for period, want := range map[string]bool{
		"": false, "worker": false, "2026": false, "2026:12": false, "2026:W52": false, "2026@04-01": false, "2026:Q3@04-01": false,
		"2026:12:25": true, "2026:12:25:17:08:24": true,
	} {
		if got := DailyOrShorter(Counter("a:b:c", period, "d:e:f")); got != want {
			t.Errorf("%q: got %v", period, got)
		}
	}
}
