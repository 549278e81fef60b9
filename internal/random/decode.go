package random

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"

	"github.com/idmint/idmint/internal/fault"
)

// Parts is what a UUID or ULID shows.
type Parts struct {
	// Kind is "ulid", or "uuid" and the version.
	Kind string
	// Text is the canonical spelling.
	Text string
	// Time is in UTC, or zero if the ID holds none.
	Time time.Time
}

// Recognised reports whether text has the shape of a UUID or ULID. Digits alone
// do not count, since they are far likelier to be a serial number.
func Recognised(text string) bool {
	_, err := Decode(text)
	return err == nil && strings.Trim(strings.TrimSpace(text), "0123456789") != ""
}

// Decode takes apart a ULID or a UUID, in either letter case. A UUID may lack
// its hyphens, or come in braces or as a URN.
func Decode(text string) (Parts, error) {
	text = strings.TrimSpace(text)
	if id, err := ulid.ParseStrict(text); err == nil {
		return Parts{Kind: "ulid", Text: id.String(), Time: id.Timestamp().UTC()}, nil
	}
	id, err := uuid.Parse(text)
	if err != nil || uuid.Validate(text) != nil { // Parse takes any character for a brace
		return Parts{}, fault.Invalid.In("id", "%.64q is neither a UUID nor a ULID: "+
			"give 32 hexadecimal digits as 8-4-4-4-12, or the 26 characters of a ULID", text)
	}
	return Parts{Kind: "uuid" + strconv.Itoa(int(id.Version())), Text: id.String(), Time: timeOf(id)}, nil
}

func timeOf(id uuid.UUID) time.Time {
	if id.Variant() != uuid.RFC4122 {
		return time.Time{}
	}
	switch id.Version() {
	case 1, 7:
		return time.Unix(id.Time().UnixTime()).UTC()
	case 6: // google/uuid counts the version's bits as time
		high := binary.BigEndian.Uint64(id[:])
		return time.Unix(uuid.Time(high>>16<<12 | high&0xfff).UnixTime()).UTC()
	}
	return time.Time{}
}
