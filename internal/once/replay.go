package once

import "context"

type replayKey struct{}

// WatchReplay returns a context under which a call with an idempotency key sets
// replayed, if its IDs are those that another call drew.
func WatchReplay(ctx context.Context, replayed *bool) context.Context {
	return context.WithValue(ctx, replayKey{}, replayed)
}

// NoteReplay tells whoever watches ctx that the call got another's IDs.
func NoteReplay(ctx context.Context) {
	if replayed, ok := ctx.Value(replayKey{}).(*bool); ok {
		*replayed = true
	}
}
