package template

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/idmint/idmint/internal/fault"
)

const (
	maxLength = 128
	// maxWidth is the most digits whose every value fits an int64.
	maxWidth = 18
)

var fieldKinds = map[string]kind{"seq": seq, "node": node, "rand": random, "check": check, "scope": scope}

// slips explains the date letters that people write in place of the right ones.
var slips = map[string]string{
	"hh":   "is the 12-hour clock, which repeats within a day: write HH",
	"YYYY": "is the week-based year, which is wrong around New Year: write yyyy",
	"YY":   "is the week-based year, which is wrong around New Year: write yy",
	"DD":   "is the day of the year: write dd for the day of the month",
	"SS":   "is a fraction of a second: write ss for seconds, or SSS for milliseconds",
	"M":    "varies in width: write MM",
	"d":    "varies in width: write dd",
	"H":    "varies in width: write HH",
}

func refuse(format string, args ...any) error {
	return fault.Invalid.In("template", "the template "+format, args...)
}

// Parse reads a template, and refuses one that could give an ID twice under any
// reset. Reset makes the remaining check.
func Parse(text string) (*Template, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	parts, err := split(text)
	if err != nil {
		return nil, err
	}
	t := &Template{parts: parts}
	if err := cmp.Or(t.checkFields(), t.checkMonths()); err != nil {
		return nil, err
	}
	t.layOut()
	return t, nil
}

func checkText(text string) error {
	switch {
	case len(text) > maxLength:
		return refuse("is %d bytes long: shorten it to %d", len(text), maxLength)
	case !utf8.ValidString(text):
		return refuse("is not valid UTF-8: save or type it in that encoding")
	case strings.TrimSpace(text) == "":
		return refuse("is empty: write one such as {yyyyMMdd}-{seq:5}")
	}
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			return refuse("holds the control character %U: remove it", r)
		}
	}
	if strings.TrimSpace(text) != text {
		return refuse("starts or ends with a space, which every ID would carry: remove it")
	}
	return nil
}

func literalPart(text string) part { return part{kind: literal, text: text, width: len(text)} }

func split(text string) ([]part, error) {
	var parts []part
	for text != "" {
		before, rest, opened := strings.Cut(text, "{")
		if strings.Contains(before, "}") {
			return nil, refuse("has a } that closes nothing: remove it, or add the {")
		}
		if before != "" {
			parts = append(parts, literalPart(before))
		}
		if !opened {
			break
		}
		body, after, closed := strings.Cut(rest, "}")
		if !closed || strings.Contains(body, "{") {
			return nil, refuse("has a { that is not closed: put each field in one pair of braces, as in {seq:5}")
		}
		field, err := parseField(strings.TrimSpace(body))
		if err != nil {
			return nil, err
		}
		parts, text = append(parts, field...), after
	}
	return parts, nil
}

// parseField reads what a pair of braces holds.
func parseField(body string) ([]part, error) {
	name, digits, sized := strings.Cut(body, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	k, ok := fieldKinds[name]
	if !ok {
		return parseDate(body)
	}
	p := part{kind: k, text: "{" + name + "}"}
	switch {
	case sized && (k == check || k == scope):
		return nil, refuse("gives %s a width, which it cannot have: write %[1]s", p.text)
	case k == check:
		p.width = 1
	case sized || k == node || k == random:
		width, err := strconv.Atoi(strings.TrimSpace(digits))
		if err != nil || width < 1 || width > maxWidth {
			return nil, refuse("has {%s}, which needs a width from 1 to %d: write it like {%s:4}", body, maxWidth, name)
		}
		p.width = width
	}
	return []part{p}, nil
}

// parseDate reads runs of date letters and the separators between them.
func parseDate(body string) ([]part, error) {
	var parts []part
	for rest := body; rest != ""; {
		r, _ := utf8.DecodeRuneInString(rest)
		run := rest[:len(rest)-len(strings.TrimLeft(rest, string(r)))]
		rest = rest[len(run):]
		k := kind(slices.Index(letters[:], run))
		if run == "yy" {
			k = year
		}
		switch {
		case k.dated():
			parts = append(parts, part{kind: k, text: "{" + run + "}", width: len(run)})
		case strings.ContainsRune("-_/.: T年月日时時分秒", r):
			parts = append(parts, literalPart(run))
		case slips[run] != "" && strings.Trim(body, "yYMdDHhmsST-_/.: 年月日时時分秒") == "":
			return nil, refuse("has %s, which %s", run, slips[run])
		default:
			return nil, unknownField(body)
		}
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return p.kind.dated() }) {
		return nil, unknownField(body)
	}
	return parts, nil
}

func unknownField(body string) error {
	return refuse("has the unknown field {%s}: use {seq:5}, {node:4}, {rand:4}, {check}, {scope}, or a date made of yyyy, yy, MM, dd, HH, mm, ss and SSS", body)
}

func (t *Template) checkFields() error {
	var seen [kinds]bool
	for _, p := range t.parts {
		if p.kind >= seq && seen[p.kind] {
			return refuse("has %s twice: keep one", p.text)
		}
		seen[p.kind] = true
	}
	counter, _ := t.find(seq)
	switch digits, _ := t.find(random); {
	case !seen[seq] && seen[random]:
		return refuse("has no {seq}, and random digits can repeat: replace {rand:%d} with {seq:%[1]d} and set hide, for digits that look random and never collide", digits.width)
	case !seen[seq]:
		return refuse("has no {seq}, so IDs would repeat: add a counter such as {seq:5}")
	case seen[scope] && counter.width == 0:
		return refuse("has two fields of varying width, {scope} and {seq}, so two IDs could read the same: give the counter a width, as in {seq:6}")
	}
	return nil
}

// checkMonths catches mm and MM written for each other, by their neighbours.
func (t *Template) checkMonths() error {
	dates := []kind{literal}
	for _, p := range t.parts {
		if p.kind.dated() {
			dates = append(dates, p.kind)
		}
	}
	dates = append(dates, literal)
	for i := 1; i < len(dates)-1; i++ {
		before, k, after := dates[i-1], dates[i], dates[i+1]
		inTime := before == hour || after == second
		switch {
		case k == minute && !inTime && !t.has(month):
			return refuse("has mm, the minute, where a month belongs: write MM")
		case k == month && inTime && before != year && after != day && after != year:
			return refuse("has MM, the month, where a minute belongs: write mm")
		}
	}
	return nil
}

// layOut gives each part its place.
func (t *Template) layOut() {
	moves := false
	for i := range t.parts {
		p := &t.parts[i]
		p.at, p.moves = t.fixed, moves
		t.fixed += p.width
		moves = moves || p.width == 0
		switch p.kind {
		case seq:
			t.seq = *p
		case milli, random, check:
			t.holes = append(t.holes, *p)
		}
	}
}
