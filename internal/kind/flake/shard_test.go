package flake

import (
	"strings"
	"testing"
)

func TestWithoutShard(t *testing.T) {
	for text, want := range map[string]string{
		"default":                              "time:41,datacenter:5,worker:5,sequence:8",
		"discord":                              "time:42,worker:5,process:5,sequence:8",
		"sonyflake":                            "time:39,sequence:8,machine:12",
		"time:41,worker:6,sequence:12,shard:4": "time:41,worker:6,sequence:12",
	} {
		whole, _ := NewLayout(text, nil, 0)
		fields := whole.Fields()
		rest, err := whole.WithoutShard(4)
		if err != nil || rest.Fields() != want || whole.Fields() != fields {
			t.Fatalf("%s: got %s, %v", text, rest.Fields(), err)
		}
		last := rest.Compose(rest.Ticks-1, rest.Machines()-1, rest.PerTick()-1)<<4 | 15
		if last != whole.Compose(whole.Ticks-1, whole.Machines()-1, whole.PerTick()-1) {
			t.Errorf("%s: the last ID is %d", text, last)
		}
	}
	l, _ := NewLayout("js53", nil, 0)
	if _, err := l.WithoutShard(8); err == nil || !strings.Contains(err.Error(), "end the layout in shard:8") {
		t.Errorf("got %v", err)
	}
}
