// Package await gives a deadline to the calls of clients that take none.
package await

import "context"

// Result returns what f does, or ctx's error as soon as ctx ends. Then f runs on,
// and its result is dropped.
func Result[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
