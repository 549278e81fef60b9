package httpapi

import (
	_ "embed"
	"net/http"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/wire"
)

//go:embed openapi.json
var openAPI []byte

func (a *API) document(c call) error {
	write(c.w, http.StatusOK, jsonType, openAPI)
	return nil
}

func (a *API) alive(c call) error {
	write(c.w, http.StatusOK, textType, []byte("ok\n"))
	return nil
}

// ready is public, so it names no store. A red probe is not counted as an error.
func (a *API) ready(c call) error {
	switch {
	case a.draining.Load():
		writeProblem(c.w, fault.Unavailable.New("the server is shutting down: use another"))
	case !a.Metrics.Health().Ready:
		writeProblem(c.w, fault.Unavailable.New("the server cannot issue: /v1/health gives the state of its stores"))
	default:
		return a.alive(c)
	}
	return nil
}

func (a *API) health(c call) error {
	health := wire.Health{Health: a.Metrics.Health(), Version: a.Version}
	health.Ready = health.Ready && !a.draining.Load()
	if health.Stores == nil {
		return fault.Unavailable.New("the store has not answered a probe yet: try again")
	}
	return c.reply(http.StatusOK, health)
}

func (a *API) token(c call) error {
	return c.reply(http.StatusOK, wire.Token{
		Authentication: a.Tokens != nil, Name: c.grant.Name, Role: c.grant.Role.String(), Sequences: c.grant.Patterns,
	})
}

func (a *API) scrape(c call) error {
	return a.reports.With(c.ctx, reportBytes, func() error {
		a.Metrics.HandlerFor(c.grant.Covers).ServeHTTP(c.w, c.r)
		return nil
	})
}
