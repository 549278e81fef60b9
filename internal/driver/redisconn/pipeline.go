package redisconn

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Pipeline sends n commands together, each at most once and with its key as its second word.
// It returns their replies, which are strings or nil, or else the first error.
func (c *Conn) Pipeline(ctx context.Context, n int, words func(i int) []any) ([][]byte, error) {
	pipe, cmds := c.Client.Pipeline(), make([]*redis.Cmd, n)
	for i := range cmds {
		cmds[i] = redis.NewCmd(ctx, words(i)...)
		cmds[i].SetFirstKeyPos(1)
		_ = pipe.Process(ctx, once{cmds[i]}) // only queues it
	}
	return Call(ctx, c, func() ([][]byte, error) {
		//nolint:errorlint // wrapped, redis.Nil is a sentinel's answer and no missing key
		if _, err := pipe.Exec(ctx); err != nil && err != redis.Nil {
			return nil, err
		}
		replies := make([][]byte, n)
		for i, cmd := range cmds {
			if text, err := cmd.Text(); err == nil {
				replies[i] = []byte(text)
			} else if !errors.Is(err, redis.Nil) {
				return nil, err
			}
		}
		return replies, nil
	})
}
