package idmint

import (
	"bytes"
	"database/sql/driver"
	"strconv"

	"github.com/idmint/idmint/internal/kind"
)

// ID is an ID of a numeric kind. It is never negative. In JSON it is a string,
// because JavaScript rounds numbers above 2^53, and in database/sql a BIGINT.
type ID int64

// String returns the ID in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error {
	n, err := kind.ParseNumber(string(text))
	if err == nil {
		*id = ID(n)
	}
	return err
}

// UnmarshalJSON reads a string or a number.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return id.UnmarshalText(bytes.Trim(data, `"`))
}

// Value implements [driver.Valuer].
func (id ID) Value() (driver.Value, error) { return int64(id), nil }

// Generate returns a UUID or a ULID, with no store and no name. UUIDv7s and ULIDs
// rise within the process. For snowflakes without a store, see package snowflake.
func Generate(k Kind) (string, error) { return kind.Generate(k) }
