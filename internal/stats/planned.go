package stats

import "github.com/idmint/idmint/internal/catalog"

// UsageAt returns the state of a counter that stands at an ordinal, as a dry run foresees it.
func UsageAt(d *catalog.Definition, periodKey, scope string, reserved int64) Usage {
	return usage(d, periodKey, scope, reserved)
}
