package wire

import (
	"encoding/json"
	"iter"

	"github.com/idmint/idmint"
)

// Void is the body of void.
type Void struct {
	ID     Text   `json:"id"`
	Reason string `json:"reason"`
}

// Text is a string that may also be sent as a number, as a counter's ID often is.
type Text string

// UnmarshalJSON keeps every digit of a number.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] >= '0' && data[0] <= '9' {
		*t = Text(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// Audit is a page of an audit.
type Audit struct {
	Entries []idmint.Entry `json:"entries"`
	// Summary counts this page.
	Summary idmint.AuditSummary `json:"summary"`
	// Next is what to pass as after for the next page. The last has none.
	Next string `json:"next,omitempty"`
}

// AuditPage returns the first limit entries of an audit.
func AuditPage(entries iter.Seq2[idmint.Entry, error], limit int) (Audit, error) {
	page := Audit{Entries: []idmint.Entry{}}
	for e, err := range entries {
		if err != nil {
			return Audit{}, err
		}
		if len(page.Entries) == limit {
			page.Next = page.Entries[limit-1].Cursor
			break
		}
		page.Entries = append(page.Entries, e)
		page.Summary.Add(e)
	}
	return page, nil
}
