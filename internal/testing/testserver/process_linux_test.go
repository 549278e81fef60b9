package testserver

import (
	"context"
	"testing"
	"time"
)

// A server with a thread for each connection is the last to notice a signal.
func TestAPausedServerAnswersNothing(t *testing.T) {
	Long(t)
	server := MariaDB(t)
	db, answered := server.DB(t, server.Fresh(t)), 0
	for range 300 {
		must(t, db.PingContext(t.Context()))
		server.Pause()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		if db.PingContext(ctx) == nil {
			answered++
		}
		cancel()
		server.Resume()
	}
	if answered > 0 {
		t.Errorf("it answered %d times", answered)
	}
}
