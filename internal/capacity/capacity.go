// Package capacity holds the bounds on a node's memory that are too large for a
// test to reach quickly. A test may lower one while no node is open.
package capacity

// Counters is how many counters a node keeps in memory.
var Counters = 50_000
