package client_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/internal/serve/server/servertest"
)

// pager is a server with three pages, which takes some time for each sequence.
type pager struct {
	each   time.Duration
	limits []int
}

func (p *pager) RoundTrip(r *http.Request) (*http.Response, error) {
	body := `{"role":"read","sequences":[]}`
	if r.URL.Path == "/v1/sequences" {
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		time.Sleep(time.Duration(limit) * p.each)
		if p.limits = append(p.limits, limit); len(p.limits) < 3 {
			body = fmt.Sprintf(`{"sequences":[],"next":"s%d"}`, len(p.limits))
		}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestListPagesAreAsLargeAsTheStoreIsQuick(t *testing.T) {
	for each, want := range map[time.Duration][]int{
		0:                     {100, 1000, 1000},
		2 * time.Millisecond:  {100, 250, 250},
		50 * time.Millisecond: {100, 100, 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := &pager{each: each}
			c, err := client.Open(t.Context(), []string{"localhost"}, client.WithHTTPClient(&http.Client{Transport: p}))
			servertest.Must(t, err)
			defer c.Close()
			for _, err := range c.List(t.Context(), idmint.Filter{}) {
				servertest.Must(t, err)
			}
			if !slices.Equal(p.limits, want) {
				t.Errorf("at %v a sequence the pages hold %v, want %v", each, p.limits, want)
			}
		})
	}
}
