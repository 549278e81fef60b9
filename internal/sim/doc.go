// Package sim is a seeded simulation of whole deployments. It is all tests.
//
// A run starts several nodes of the real library on stores in memory, under the
// virtual time of testing/synctest. The seed chooses the set-up, the sequences,
// the calls, the troubles, and the delay and fate of every request. What the
// callers received is then held against each promise that applies.
//
//	go test ./internal/sim                                        quick
//	go test ./internal/sim -run 'TestSimulation$' -v -sim.long    100 million IDs
//	go test ./internal/sim -run 'TestSimulation$' -sim.seed 7     one run again
//
// With -v, -sim.trace prints a run's history.
//
// A seed fixes the time of every request and call to the nanosecond. What is left
// to Go is the order of goroutines that wake at one instant, such as callers who
// share a round trip. On one processor with the collector off that order is fixed
// too, unless the system stalls the process just then, or the race detector
// shuffles it.
package sim
