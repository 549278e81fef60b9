// Package bench measures idmint beside its peers, in alternating rounds:
//
//	go -C bench test -bench . -timeout 0
//
// Each line gives a contender's median rate, and idmint's ratio to it as the
// median and the range over the rounds. It is a module of its own so that the
// peers are no dependency of idmint. Run it on a machine that is otherwise idle.
package bench
