// Package proctest holds only tests: many processes of the idmint command at
// once, on real stores.
package proctest
