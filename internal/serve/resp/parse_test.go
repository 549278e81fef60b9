package resp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var parseCases = []struct {
	in   string
	args []string
	err  error
}{
	{in: "*2\r\n$4\r\nINCR\r\n$1\r\na\r\n", args: []string{"INCR", "a"}},
	{in: "*2\r\n$0\r\n\r\n$4\r\n\r\n\x00*\r\n", args: []string{"", "\r\n\x00*"}},
	{in: "*0\r\n"},
	{in: "\r\n"},
	{in: " incr \t a\n", args: []string{"incr", "a"}},
	{in: "NEXT 订单 ONCE \"cart 17\" '' x\r\n", args: []string{"NEXT", "订单", "ONCE", "cart 17", "", "x"}},
	{in: "PING \"a\r\n", err: errQuotes},
	{in: "PING \"a\"b\r\n", err: errQuotes},
	{in: "PING \"a\\n\"\r\n", err: errQuotes},
	{in: "*-1\r\n", err: errFraming},
	{in: "*\r\n", err: errFraming},
	{in: "*1\n", err: errFraming},
	{in: "*1\r\n$-1\r\n", err: errFraming},
	{in: "*1\r\n:1\r\n", err: errFraming},
	{in: "*1\r\n$1\r\nab\r\n", err: errFraming},
	{in: "*000000000001\r\n", err: errFraming},
	{in: "*99999999999999999999\r\n", err: errTooLarge},
	{in: "*20000\r\n", err: errTooLarge},
	{in: "*1\r\n$9223372036854775807\r\n", err: errTooLarge},
	{in: "*1\r\n$65530\r\n", err: errTooLarge},
	{in: "GET / HTTP/1.1\r\n", err: errHTTP},
	{in: "POST /\" HTTP/1.0\r\n", err: errHTTP},
	{in: "host:127.0.0.1\r\n", err: errHTTP},
	{in: "\x16\x03\x01", err: errFraming}, // TLS
}

func texts(args [][]byte) (all []string) {
	for _, arg := range args {
		all = append(all, string(arg))
	}
	return all
}

func TestParse(t *testing.T) {
	for _, c := range parseCases {
		args, size, err := parse([]byte(c.in), nil)
		if !errors.Is(err, c.err) || err == nil && (size != len(c.in) || !slices.Equal(texts(args), c.args)) {
			t.Errorf("%q gave %q, size %d, %v; want %q, %v", c.in, args, size, err, c.args, c.err)
		}
	}
}

func TestParseAtTheLimit(t *testing.T) {
	for name, command := range map[string]func(size int) string{
		"array":  func(size int) string { return encode(strings.Repeat("a", size-len("*1\r\n$65000\r\n\r\n"))) },
		"inline": func(size int) string { return strings.Repeat("a", size-2) + "\r\n" },
	} {
		if _, size, err := parse([]byte(command(maxCommand)), nil); err != nil || size != maxCommand {
			t.Errorf("%s at the limit: size %d, %v", name, size, err)
		}
		if _, _, err := parse([]byte(command(maxCommand+1)), nil); !errors.Is(err, errTooLarge) {
			t.Errorf("%s past the limit: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range parseCases {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		args, size, err := parse(in, nil)
		if err == nil && (size < 1 || size > maxCommand) {
			t.Fatalf("size %d", size)
		}
		if err != nil || size > len(in) {
			return
		}
		// However a command is cut, its start waits for more, and never for too much.
		for cut := 0; cut < size; cut += 1 + cut/64 {
			if _, need, err := parse(in[:cut], nil); err != nil || need <= cut || need > size {
				t.Fatalf("the first %d of %d bytes need %d: %v", cut, size, need, err)
			}
		}
		if plain := encode(texts(args)...); len(plain) <= maxCommand {
			again, size, err := parse(fmt.Append(nil, plain, "*1"), nil)
			if err != nil || size != len(plain) || !slices.Equal(texts(again), texts(args)) {
				t.Fatalf("%q came back as %q: %v", args, again, err)
			}
		}
	})
}
