// Package replay lets a server learn that a call's IDs are those that an earlier call drew,
// with the same idempotency key or reference.
package replay

import "context"

type key struct{}

// Watch returns a context under which such a call sets replayed.
func Watch(ctx context.Context, replayed *bool) context.Context {
	return context.WithValue(ctx, key{}, replayed)
}

// Note tells whoever watches ctx that the call got another's IDs.
func Note(ctx context.Context) {
	if replayed, ok := ctx.Value(key{}).(*bool); ok {
		*replayed = true
	}
}
