package batch

import "context"

// TakeRanges is Take for n ordinals as ranges, whose cost does not grow with n.
func TakeRanges(ctx context.Context, b *Batcher, p *Policy, n int64) (Numbers, error) {
	got, i, err := b.Wait(ctx, p, n)
	if err != nil {
		return nil, err
	}
	_, rest := got.cut(i) // what comes before i belongs to other callers of the batch
	own, _ := rest.cut(n)
	return own, nil
}
