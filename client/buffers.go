package client

import (
	"cmp"
	"context"
	"errors"

	"github.com/idmint/idmint"
)

// errDisplaced says that a buffer was closed while a caller waited for it. With more
// scopes in use than buffers, the next one might be too.
var errDisplaced = errors.New("the buffer was displaced")

type bufferKey struct{ name, scope string }

// bufferLimit is the most IDs that one fetch of a buffer asks for, or 0.
func (q *sequence) bufferLimit() int {
	known := q.known.Load()
	if known.capacity == 0 || known.spec.Kind == idmint.Snowflake { // no counter can be spent
		return q.client.bufferSize
	}
	return int(min(int64(q.client.bufferSize), known.capacity/capacityShare))
}

// buffered takes one ID from the sequence's buffer, and waits for a fetch if it must.
func (s *Sequence) buffered(ctx context.Context) (from *block, i int64, err error) {
	for b, ok, waited := s.buffer.Load(), false, false; ; {
		if b == nil {
			if b, err = s.client.bufferFor(s); err != nil {
				return nil, 0, err
			}
			s.buffer.Store(b)
		}
		if from = b.front.Load(); from != nil {
			if i, ok = b.take(from); ok {
				return from, i, nil
			}
		}
		wait, open := b.refill(from)
		if !open && waited {
			return nil, 0, errDisplaced
		} else if !open {
			b = nil
		}
		waited = waited || wait != nil
		if err := wait.Wait(ctx); err != nil {
			return nil, 0, cmp.Or(s.client.stopped(ctx, nil), err)
		}
	}
}

// bufferFor returns the buffer that all users of a name and scope share. Scopes
// have a table of their own, so that a flood of them displaces no other buffer.
func (c *Client) bufferFor(s *Sequence) (*buffer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, errClosed
	}
	key, buffers := bufferKey{s.name, s.scope}, &c.plain
	if s.scope != "" {
		buffers = &c.scoped
	}
	b := buffers.values[key]
	if b == nil || b.isClosed() {
		b = &buffer{source: s}
		if old := buffers.put(key, b); old != nil {
			old.close()
		}
	}
	return b, nil
}

// dropBuffersOf lets this client's own raise, replacement or retirement take effect at once.
func (c *Client) dropBuffersOf(name string) {
	c.dropBuffers(func(key bufferKey) bool { return key.name == name })
}

func (c *Client) dropBuffers(chosen func(bufferKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, buffers := range []map[bufferKey]*buffer{c.plain.values, c.scoped.values} {
		for key, b := range buffers {
			if chosen(key) {
				b.close()
			}
		}
	}
}
