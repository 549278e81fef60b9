// Package compat holds the tests that keep a release compatible with those before it.
//
// TestAPI holds the public surface to the listing in api.txt. To list what is new:
//
//	go test ./internal/testing/compat -run TestAPI -update
//
// TestFormat1 loads the stores in testdata/format1 onto real servers, and carries on
// from them. They are never rewritten. To write the store of a new set-up:
//
//	go test ./internal/testing/compat -run TestFormat1/NAME -write
//
// TestFormat1Marks does the same for the stores that a move or a new keep has marked.
// Other tests run the released command itself, which they build from the git history.
package compat
