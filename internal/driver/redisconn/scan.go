package redisconn

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/idmint/idmint/internal/base/fault"
)

const scanStep = 2000 // keys that one SCAN looks at

// Scan calls found at least once for each key that matches, on every primary and in no
// order. It fails if it may have missed one.
func (c *Conn) Scan(ctx context.Context, pattern string, found func(key string)) error {
	primaries, err := c.primaries(ctx)
	if err != nil {
		return err
	}
	before, err := c.topology(ctx, primaries)
	if err != nil {
		return err
	}
	for _, primary := range primaries {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			step, err := Step(ctx, c, func(ctx context.Context) (*redis.ScanCmd, error) {
				cmd := primary.Scan(ctx, cursor, pattern, scanStep)
				return cmd, cmd.Err()
			})
			if err != nil {
				return err
			}
			var keys []string
			keys, cursor = step.Val()
			for _, key := range keys {
				found(key)
			}
		}
	}
	if after, err := c.topology(ctx, primaries); err != nil || after != before {
		return cmp.Or(err, c.unsettled())
	}
	return nil
}

var (
	runID    = regexp.MustCompile(`run_id:\w+`)
	ownSlots = regexp.MustCompile(`myself.* connected(.*)`)
)

// topology says which processes hold which keys. A scan during which that changed
// can miss a key, and a move would then start that counter again. Where the user
// may not ask, it says nothing.
func (c *Conn) topology(ctx context.Context, primaries []*redis.Client) (state string, err error) {
	_, cluster := c.Client.(*redis.ClusterClient)
	for _, primary := range primaries {
		part, err := Step(ctx, c, func(ctx context.Context) (string, error) {
			info, err := primary.Info(ctx, "server").Result()
			if info = runID.FindString(info); cluster {
				if slots := ownSlots.FindStringSubmatch(primary.ClusterNodes(ctx).Val()); slots != nil {
					info += slots[1]
				}
			}
			if Refused(err) {
				err = nil
			}
			return info, err
		})
		if err != nil {
			return "", err
		}
		if strings.Contains(part, "[") { // a slot on its way
			return "", c.unsettled()
		}
		state += part
	}
	return state, nil
}

func (c *Conn) unsettled() error {
	return fault.Unavailable.New("%s restarted, failed over or is moving a slot, so a list could miss keys: try again when it has settled", c)
}
