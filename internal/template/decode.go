package template

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idmint/idmint/internal/fault"
	"github.com/idmint/idmint/internal/period"
)

// Fields is what an ID shows.
type Fields struct {
	// Wall is the wall time down to Finest, as UTC, with milliseconds if they
	// and the second are printed. It is zero if the year is not printed.
	Wall time.Time
	// Finest is the finest unit that is printed along with all coarser ones.
	Finest period.Unit
	Seq    int64
	// Scope is not empty if the template prints it, and otherwise unchecked.
	Scope string
	Node  int64
	Rand  string
}

// Decode reads the fields back from an ID, ignoring spaces around it.
func (t *Template) Decode(id string) (Fields, error) {
	f, err := t.decode(strings.TrimSpace(id))
	if err != nil {
		return Fields{}, fault.Invalid.In("id", "ID %.200q does not fit the template, as %w: check the ID and the sequence's name", id, err)
	}
	return f, nil
}

func (t *Template) decode(id string) (Fields, error) {
	varying := len(id) - t.fixed
	switch varies := t.seq.width == 0 || t.Scoped(); {
	case varies && varying < 1:
		return Fields{}, fmt.Errorf("it is %d bytes long and needs at least %d", len(id), t.fixed+1)
	case !varies && varying != 0:
		return Fields{}, fmt.Errorf("it is %d bytes long and needs exactly %d", len(id), t.fixed)
	}
	var (
		f    = Fields{Finest: t.finest()}
		seen [kinds]bool
		// In a leap year's January, every day that might be printed exists.
		values = [kinds]int64{year: 2000, month: 1, day: 1}
	)
	for _, p := range t.parts {
		at, width := p.place(varying), p.width
		if width == 0 {
			width = varying
		}
		text := id[at : at+width]
		n, err := p.read(text)
		switch {
		case err != nil:
			return Fields{}, err
		case p.kind == scope:
			f.Scope = text
		case p.kind == random:
			f.Rand = text
		case p.kind == check && text[0] != luhn([]byte(id[:at])):
			return Fields{}, errors.New("its check digit is wrong")
		case seen[p.kind] && values[p.kind] != n:
			return Fields{}, fmt.Errorf("it shows two different values for %s", p.text)
		}
		seen[p.kind], values[p.kind] = true, n
	}
	f.Seq, f.Node = values[seq], values[node]
	var err error
	f.Wall, err = wallTime(values, f.Finest)
	return f, err
}

// read checks the text in p's place, and returns the number that it shows.
func (p *part) read(text string) (int64, error) {
	switch {
	case p.kind == literal && text != p.text:
		return 0, fmt.Errorf("it has %q where %q belongs", text, p.text)
	case p.kind == literal || p.kind == scope:
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("its %s is too large", p.text)
	case err != nil:
		return 0, fmt.Errorf("it has %.40q where the digits of %s belong", text, p.text)
	case p.width == 0 && len(text) > 1 && text[0] == '0':
		return 0, errors.New("its unpadded {seq} starts with a zero")
	case p.kind == year && p.width == 2:
		n += 2000
	}
	return int64(n), nil
}

// wallTime checks the date and time in values, and returns them down to finest.
func wallTime(values [kinds]int64, finest period.Unit) (time.Time, error) {
	compose := func() time.Time {
		return time.Date(int(values[year]), time.Month(values[month]), int(values[day]),
			int(values[hour]), int(values[minute]), int(values[second]), int(values[milli])*1e6, time.UTC)
	}
	days := time.Date(int(values[year]), time.Month(values[month])+1, 0, 0, 0, 0, 0, time.UTC).Day()
	lowest := [kinds]int64{year: 1, month: 1, day: 1}
	highest := [kinds]int64{year: 9999, month: 12, day: int64(days), hour: 23, minute: 59, second: 59}
	for k := year; k <= second; k++ {
		if values[k] < lowest[k] || values[k] > highest[k] {
			return time.Time{}, fmt.Errorf("its %s, %d, is not from %d to %d", period.Unit(k), values[k], lowest[k], highest[k])
		}
	}
	switch finest {
	case period.Never:
		return time.Time{}, nil
	case period.Second:
		return compose(), nil
	}
	copy(values[finest+1:], lowest[finest+1:])
	return compose(), nil
}
