package wire

import "github.com/idmint/idmint"

// Definitions is a page of an export.
type Definitions struct {
	Definitions []idmint.Definition `json:"definitions"`
	// Next is the name to pass as after for the next page. The last has none.
	Next string `json:"next,omitempty"`
}

// Overlaps is the reply to overlaps: the sequences, and a sentence about each.
type Overlaps struct {
	Overlaps []idmint.Overlap `json:"overlaps"`
	Warnings []string         `json:"warnings"`
}
