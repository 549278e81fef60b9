package sqlstore

import "github.com/idmint/idmint/internal/driver/endpoint"

// URL is the URL of a database server.
type URL = endpoint.URL

// ParseURL parses the URL of a database server.
func ParseURL(raw string, schemes ...string) (URL, error) { return endpoint.ParseURL(raw, schemes...) }
