package cli

import (
	"context"
	"errors"
)

func (a *app) dial(context.Context) (backend, error) {
	return nil, errors.New("this build cannot work through a server: use --store")
}
