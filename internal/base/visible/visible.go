// Package visible tells a search which sequences its caller may see. A search returns only
// so many, and the others must not take their places.
package visible

import "context"

type key struct{}

// With returns a context under which searches pass over the names that covers refuses.
func With(ctx context.Context, covers func(name string) bool) context.Context {
	return context.WithValue(ctx, key{}, covers)
}

// In returns the test that With was given, or else All.
func In(ctx context.Context) func(name string) bool {
	if covers, ok := ctx.Value(key{}).(func(string) bool); ok {
		return covers
	}
	return All
}

// All accepts every name.
func All(string) bool { return true }
