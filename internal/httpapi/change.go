package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/wire"
)

func (a *API) define(c call) error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	keep := header(c.r, "If-None-Match")
	if keep != "" && keep != "*" {
		return fault.Invalid.In("If-None-Match", "sequences have no entity tags: send If-None-Match: *, or leave it out")
	}
	_, err = a.Mint.Sequence(c.ctx, c.name)
	isNew := errors.Is(err, idmint.ErrNotFound)
	if err != nil && !isNew {
		return err
	}
	seq, err := a.Mint.Define(c.ctx, c.name, spec)
	if err != nil {
		return err
	}
	changes, err := seq.Spec().Changes(spec)
	if err != nil {
		return err
	}
	if len(changes) > 0 && keep == "" {
		return a.update(c)
	}
	if !isNew {
		return c.replyStatus(http.StatusOK, seq)
	}
	a.audit(c, "defined a sequence")
	c.w.Header().Set("Location", "/v1/sequences/"+url.PathEscape(c.name))
	return c.replyStatus(http.StatusCreated, seq)
}

func (a *API) update(c call) error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	seq, err := a.Mint.Update(c.ctx, c.name, spec)
	if err != nil {
		return err
	}
	a.audit(c, "updated a sequence")
	return c.replyStatus(http.StatusOK, seq)
}

func (a *API) retire(c call) error {
	if err := a.Mint.Retire(c.ctx, c.name); err != nil {
		return err
	}
	a.audit(c, "retired a sequence")
	return a.show(c)
}

func (a *API) raise(c call) error {
	var body wire.Raise
	in := json.NewDecoder(bytes.NewReader(c.body))
	in.DisallowUnknownFields()
	if err := in.Decode(&body); err != nil || (body.Above == nil) == (body.Skip == nil) {
		return fault.Invalid.New(`the body must be {"above":N} or {"skip":N}: give one of the two, as a whole number from 0 to 2^63-1`)
	}
	seq, err := a.sequence(c)
	if err != nil {
		return err
	}
	how := "above"
	if body.Above != nil {
		err = seq.Raise(c.ctx, int64(*body.Above))
	} else {
		ctx, cancel := context.WithTimeout(c.r.Context(), wire.SkipTimeout)
		defer cancel()
		c.ctx, how = ctx, "skip"
		// A writer that has no deadline needs none moved.
		_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(wire.SkipTimeout + Timeout))
		err = seq.Skip(ctx, int64(*body.Skip))
	}
	if err != nil {
		return err
	}
	a.audit(c, "raised a sequence", how, *cmp.Or(body.Above, body.Skip))
	return c.replyStatus(http.StatusOK, seq)
}

// audit logs a change, and the name of the token that made it.
func (a *API) audit(c call, what string, more ...any) {
	a.Log.Info(what, append([]any{"sequence", c.name, "caller", c.grant.Name, "remote", c.r.RemoteAddr}, more...)...)
}
