package cli

import (
	"context"
	"errors"
	"strings"
	"time"
)

// maxQueue bounds the wait for other processes that use the same file.
const maxQueue = time.Minute

// queue repeats a step that ran out of time on a SQLite file. A server that slow
// is in trouble, but on a file it means a crowd of processes, who go one by one.
func (a *app) queue(ctx context.Context, step func() error) error {
	start, err := time.Now(), step()
	for told := false; errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && a.onFile() && time.Since(start) < maxQueue; told = true {
		if !told {
			a.notef("the store's file is busy: waiting up to a minute for other processes")
		}
		err = step()
	}
	return err
}

func (a *app) onFile() bool {
	remote, _ := a.remote()
	urls, err := a.storeURLs()
	return !remote && err == nil && len(urls) == 1 && strings.HasPrefix(urls[0].String(), "sqlite:")
}
