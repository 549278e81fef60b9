package httpapi

import (
	"fmt"
	"net/http"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/auth"
	"github.com/idmint/idmint/internal/serve/wire"
)

func (a *API) show(c call) error {
	seq, err := a.sequence(c)
	if err != nil {
		return err
	}
	return c.replyStatus(http.StatusOK, seq)
}

func (c call) replyStatus(code int, seq *idmint.Sequence) error {
	status, err := seq.Status(c.ctx)
	if err != nil {
		return err
	}
	return c.reply(code, status)
}

func (a *API) preview(c call) error {
	spec, err := c.spec()
	if err != nil {
		return err
	}
	status, err := idmint.Preview(spec)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, status)
}

func (a *API) stats(c call) error {
	seq, err := a.sequence(c)
	if err != nil {
		return err
	}
	return a.reports.With(c.ctx, reportBytes, func() error {
		periods, err := seq.Stats(c.ctx, idmint.StatsQuery{By: idmint.Period(c.query.Get("by")), From: c.query.Get("from"), To: c.query.Get("to")})
		if err != nil {
			return err
		}
		return c.reply(http.StatusOK, wire.Stats{Periods: append([]idmint.Stat{}, periods...)})
	})
}

func (a *API) decode(c call) error {
	seq, err := a.sequence(c)
	if err != nil {
		return err
	}
	if err := c.grant.Allows(auth.Admin, c.name); err != nil && seq.Spec().Hide {
		return fmt.Errorf("sequence %q hides its counter, and %w", c.name, err)
	}
	parts, err := seq.Decode(c.ctx, c.r.PathValue("id"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, parts)
}

// decodeForeign takes apart an ID from any system.
func (a *API) decodeForeign(c call) error {
	var spec idmint.Spec
	for _, field := range []string{"layout", "epoch", "tick"} {
		if text := c.query.Get(field); text != "" {
			if err := spec.Set(field, text); err != nil {
				return err
			}
		}
	}
	parts, err := idmint.Decode(c.r.PathValue("id"), spec)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, parts)
}
