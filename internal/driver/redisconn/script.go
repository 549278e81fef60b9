package redisconn

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Script is a Lua script. Each redis.call in it writes its key out as KEYS[1] or
// the like, which some proxies demand.
type Script struct{ source, hash any }

// NewScript prepares a script.
func NewScript(source string) Script { return Script{source, redis.NewScript(source).Hash()} }

// once is a command that no client resends after an unclear outcome. A Cluster's
// redirections are still followed, since they say that nothing was applied.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// Run applies a script at most once, and teaches it to a server that lacks it.
func (c *Conn) Run(ctx context.Context, s Script, key string, args ...any) (any, error) {
	return c.RunWith(ctx, s, key, nil, args...)
}

// RunWith is Run for a script that has further keys, after the first.
func (c *Conn) RunWith(ctx context.Context, s Script, key string, further []string, args ...any) (any, error) {
	words := append(make([]any, 0, 4+len(further)+len(args)), "evalsha", s.hash, 1+len(further), key)
	for _, key := range further {
		words = append(words, key)
	}
	words = append(words, args...)
	return Call(ctx, c, func() (any, error) {
		reply, err := c.send(ctx, words)
		if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			words[0], words[1] = "eval", s.source
			return c.send(ctx, words)
		}
		return reply, err
	})
}

func (c *Conn) send(ctx context.Context, words []any) (any, error) {
	cmd := redis.NewCmd(ctx, words...)
	cmd.SetFirstKeyPos(3)
	err := c.Client.Process(ctx, once{cmd})
	return cmd.Val(), err
}
