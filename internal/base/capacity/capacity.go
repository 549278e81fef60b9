// Package capacity holds the bounds on a node's memory that are too large for a
// test to reach quickly. A test may lower one while no node is open.
package capacity

// Counters is how many counters a node keeps in memory. One that is evicted loses its
// block, as a gap, and starts again from the store.
var Counters = 50_000
