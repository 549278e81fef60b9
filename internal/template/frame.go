package template

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// Frame is a template with everything filled in that stays the same for one
// second, scope and node. It is immutable.
type Frame struct {
	template *Template
	text     string // with zeros in the other fields
}

// Frame renders what is fixed in the second that holds wallMs, which is Unix
// milliseconds plus the zone's offset. The caller has checked the year against
// Years, and the node against NodeWidth.
func (t *Template) Frame(wallMs int64, scopeName string, nodeNumber int64) *Frame {
	wall := time.UnixMilli(wallMs).UTC()
	y, mo, d := wall.Date()
	h, mi, s := wall.Clock()
	values := [kinds]int64{
		year: int64(y), month: int64(mo), day: int64(d),
		hour: int64(h), minute: int64(mi), second: int64(s), node: nodeNumber,
	}
	text := make([]byte, 0, maxLength)
	for _, p := range t.parts {
		switch p.kind {
		case literal:
			text = append(text, p.text...)
		case scope:
			text = append(text, scopeName...)
		default:
			text = append(text, zeros[:p.width]...)
			put(text[len(text)-p.width:], uint64(values[p.kind]))
		}
	}
	return &Frame{template: t, text: string(text)}
}

// Append adds to dst the ID with the counter n and the millisecond ms, from 0 to
// 999. It allocates only if dst must grow. It panics if n does not fit {seq},
// because a number cut short would repeat an ID.
func (f *Frame) Append(dst []byte, n int64, ms int) []byte {
	t, start := f.template, len(dst)
	if t.seq.width == 0 {
		dst = append(dst, f.text[:t.seq.at]...)
		dst = strconv.AppendInt(dst, n, 10)
		dst = append(dst, f.text[t.seq.at:]...)
	} else {
		dst = append(dst, f.text...)
		at := start + t.seq.place(len(f.text)-t.fixed)
		if put(dst[at:at+t.seq.width], uint64(n)) != 0 {
			panic("template: the counter does not fit {seq}")
		}
	}
	id := dst[start:]
	for i := range t.holes {
		p := &t.holes[i]
		at := p.place(len(id) - t.fixed)
		switch p.kind {
		case milli:
			put(id[at:at+p.width], uint64(ms))
		case random:
			put(id[at:at+p.width], rand.Uint64N(1e18))
		case check:
			id[at] = luhn(id[:at])
		}
	}
	return dst
}

// place returns where p starts in an ID whose varying field is that long.
func (p *part) place(varying int) int {
	if p.moves {
		return p.at + varying
	}
	return p.at
}

// zeros fills the widest field.
const zeros = "000000000000000000"

// put writes the low digits of n over a field of zeros, and returns what is left of n.
func put(field []byte, n uint64) uint64 {
	for i := len(field) - 1; i >= 0 && n != 0; i-- {
		field[i] = '0' + byte(n%10)
		n /= 10
	}
	return n
}

// luhn returns the check digit for the digits in text.
func luhn(text []byte) byte {
	weights := &[2][10]uint{{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}
	var sum, seen uint
	for i := len(text) - 1; i >= 0; i-- {
		if digit := text[i] - '0'; digit < 10 {
			sum += weights[seen%2][digit]
			seen++
		}
	}
	return '0' + byte(sum*9%10)
}
