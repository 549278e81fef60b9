// Package compat holds the tests that keep a release compatible with those before it.
//
// TestAPI holds the public surface to the listing in api.txt. To list what is new:
//
//	go test ./internal/testing/compat -run TestAPI -update
//
// TestFormat1 and TestFormat2 load the stores under testdata onto real servers, and carry
// on from them. They are never rewritten. To write the store of a new set-up:
//
//	go test ./internal/testing/compat -run TestFormat2/NAME -write
//
// The tests of marks do the same for states that a store only passes through.
// Other tests run the released command itself, which they build from the git history.
package compat
