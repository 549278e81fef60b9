// Package jobs runs a node's housekeeping in the background, one job at a time.
package jobs

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// maxWaiting is how many jobs may wait. One that finds no room is made up for by
	// a later one.
	maxWaiting = 1024
	// grace is how long Close lets jobs go on, so that one-shot commands do their share.
	grace = 2 * time.Second
)

// Job is one piece of work. Its context ends soon after Close is called.
type Job func(context.Context) error

// Queue is safe for concurrent use.
type Queue struct {
	jobs          chan Job
	stop          context.CancelFunc
	closing, done chan struct{}
}

// Start returns a queue that logs the errors of its jobs.
func Start(log *slog.Logger) *Queue {
	ctx, stop := context.WithCancel(context.Background())
	q := &Queue{make(chan Job, maxWaiting), stop, make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(q.done)
		for {
			select {
			case job := <-q.jobs:
				if err := job(ctx); err != nil && ctx.Err() == nil {
					log.Warn("a sweep failed, and a later one will make up for it", "error", err)
				}
			case <-q.closing:
				if len(q.jobs) == 0 {
					return
				}
			}
		}
	}()
	return q
}

// Add reports whether there was room for the job.
func (q *Queue) Add(job Job) bool {
	select {
	case q.jobs <- job:
		return true
	default:
		return false
	}
}

// Every adds a job unless the time in last, in milliseconds, is within the interval of now.
func (q *Queue) Every(interval time.Duration, last *atomic.Int64, now int64, job Job) {
	if at := last.Load(); !Within(interval, at, now) && last.CompareAndSwap(at, now) {
		q.Add(job)
	}
}

// Within reports whether two times in milliseconds are less than d apart.
func Within(d time.Duration, a, b int64) bool { return max(a-b, b-a) < d.Milliseconds() }

// Close gives the jobs a moment, and then ends them.
func (q *Queue) Close() {
	close(q.closing)
	timer := time.AfterFunc(grace, q.stop)
	<-q.done
	timer.Stop()
	q.stop()
}
