package redisstore

import (
	"context"
	"slices"
	"strings"
)

// risks are the ways to lose a write. A setting that cannot be read is empty.
var risks = []struct {
	applies func(setting map[string]string) bool
	warning string
}{
	{
		func(s map[string]string) bool {
			return s["aof_enabled"] == "0" || s["appendonly"] == "no" || s["appendfsync"] != "" && s["appendfsync"] != "always"
		},
		"Redis can forget its latest writes in a crash, and IDs would then repeat: set appendonly yes and appendfsync always, or use it as the fence of a durable store.",
	},
	{
		func(s map[string]string) bool { return s["no-appendfsync-on-rewrite"] == "yes" },
		"Redis does not sync writes while it saves, so a crash then can repeat IDs: set no-appendfsync-on-rewrite no.",
	},
	{
		// The volatile policies spare keys that never expire.
		func(s map[string]string) bool {
			return strings.HasPrefix(s["maxmemory_policy"], "allkeys") || strings.HasPrefix(s["maxmemory-policy"], "allkeys")
		},
		"Redis may evict counters when it is full, and IDs would then repeat: set maxmemory-policy noeviction.",
	},
	{
		func(s map[string]string) bool {
			return s["role"] == "slave" || s["connected_slaves"] != "" && s["connected_slaves"] != "0"
		},
		"Redis replicates asynchronously, so a failover can repeat IDs: use it as the fence of a durable store.",
	},
}

func (s *redisStore) Warnings(ctx context.Context) []string {
	all := s.conn.Settings(ctx, "*append*", "maxmemory-policy")
	var warnings []string
	if s.role.replica.Load() {
		warnings = append(warnings, "Redis "+replicaAdvice+".")
	}
	for _, risk := range risks {
		if slices.ContainsFunc(all, risk.applies) {
			warnings = append(warnings, risk.warning)
		}
	}
	return warnings
}
