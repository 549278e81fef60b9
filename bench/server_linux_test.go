package bench

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint"
	_ "github.com/idmint/idmint/internal/cli" // the command is built from this module
	"github.com/idmint/idmint/internal/testing/testserver"
)

// emptyServer, when set to an address, makes this program the HTTP baseline.
const emptyServer = "BENCH_EMPTY_SERVER"

func TestMain(m *testing.M) {
	if address := os.Getenv(emptyServer); address != "" {
		check(http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}
	check(flag.Set("test.benchtime", "1x")) // each benchmark times its own rounds
	m.Run()
}

func listening(address string) func(context.Context) error {
	return func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}
}

type served struct {
	http, resp, respPort string
	cmd                  *exec.Cmd
}

// serve runs the command's server on Redis, with a trend counter and a strict serial.
func serve(b *testing.B) *served {
	url, s := testserver.Redis(b).URL, &served{}
	st := openStore(b, url)
	define(b, st, "trend", trend)
	define(b, st, "order", idmint.Spec{Kind: idmint.Serial, Template: "{yyyyMMddHHmmss}{seq:10}"})
	s.http, _ = testserver.Address(b)
	s.resp, s.respPort = testserver.Address(b)
	s.cmd = exec.Command(testserver.Command(b), "serve", "--store", url, "--http", s.http, "--resp", s.resp)
	testserver.Run(b, func() *exec.Cmd { return s.cmd }, listening(s.resp))
	return s
}

func BenchmarkRedisProtocol(b *testing.B) {
	s, peer := serve(b), testserver.Redis(b)
	program := testserver.Program(b, "redis-benchmark", "redis-tools")
	load := func(name, port string, depth, requests int) contender {
		return contender{name, func() float64 {
			out := must(exec.Command(program, "-h", "127.0.0.1", "-p", port, "-P", strconv.Itoa(depth), "-n", strconv.Itoa(requests), "--csv", "INCR", "trend").Output())
			return must(strconv.ParseFloat(string(regexp.MustCompile(`"INCR trend","([0-9.]+)"`).FindSubmatch(out)[1]), 64))
		}}
	}
	for _, c := range [][2]int{{1, 100_000}, {64, 5_000_000}} {
		compare(fmt.Sprintf("INCR under redis-benchmark, 50 connections, depth %d", c[0]),
			one(load("idmint, trend counter", s.respPort, c[0], c[1])), load("redis-server", peer.Nodes[0].Port, c[0], c[1]))
	}
}

// httpConn is a client that costs little, so that the server is what is measured.
type httpConn struct {
	net.Conn
	in      *bufio.Reader
	request []byte
}

func dialHTTP(b *testing.B, address, path string) *httpConn {
	conn := must(net.Dial("tcp", address))
	b.Cleanup(func() { conn.Close() })
	return &httpConn{conn, bufio.NewReader(conn), fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: 0\r\n\r\n", path, address)}
}

func (c *httpConn) call() {
	must(c.Write(c.request))
	if status := must(c.in.ReadSlice('\n')); !bytes.HasPrefix(status, []byte("HTTP/1.1 200")) {
		panic(string(status))
	}
	length := -1
	for line := must(c.in.ReadSlice('\n')); len(line) > 2; line = must(c.in.ReadSlice('\n')) {
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length = must(strconv.Atoi(string(bytes.TrimSpace(value))))
		}
	}
	must(c.in.Discard(length))
}

func httpLoad(b *testing.B, name, address, path string, idsEach int) contender {
	conns := make([]*httpConn, 50)
	for i := range conns {
		conns[i] = dialHTTP(b, address, path)
	}
	return loop(name, len(conns), func(g int) int { conns[g].call(); return idsEach })
}

func BenchmarkHTTP(b *testing.B) {
	s := serve(b)
	empty, _ := testserver.Address(b)
	testserver.Run(b, func() *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), emptyServer+"="+empty)
		return cmd
	}, listening(empty))
	const path = "/v1/sequences/trend/next"
	compare("HTTP, one ID, 50 connections", one(httpLoad(b, "idmint, trend counter", s.http, path, 1)), httpLoad(b, "an empty handler", empty, path, 1))
	compare("HTTP, strict serials on Redis in batches of 100, 50 connections", one(httpLoad(b, "idmint", s.http, "/v1/sequences/order/next?count=100", 100)))
}

// peakMB returns the most memory that a running process has had resident.
func peakMB(cmd *exec.Cmd) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]), 64)) * 1024 / 1e6
}

func BenchmarkConnections(b *testing.B) {
	fmt.Println("\nThe server's peak memory with 1,000 connections that have each drawn an ID")
	s := serve(b)
	for range 1000 {
		dialHTTP(b, s.http, "/v1/sequences/trend/next").call()
	}
	fmt.Printf("  HTTP            %.0f MB\n", peakMB(s.cmd))
	s = serve(b)
	for range 1000 {
		conn := must(net.Dial("tcp", s.resp))
		defer conn.Close()
		must(io.WriteString(conn, "INCR trend\r\n"))
		if reply := must(bufio.NewReader(conn).ReadString('\n')); !strings.HasPrefix(reply, ":") {
			b.Fatal(reply)
		}
	}
	fmt.Printf("  Redis protocol  %.0f MB\n", peakMB(s.cmd))
}

func BenchmarkCommand(b *testing.B) {
	program, url := testserver.Command(b), sqliteURL(b)
	oneShot := func(name string, args ...string) contender {
		return callers(name, 1, func() error { return exec.Command(program, args...).Run() })
	}
	compare("One-shot commands", []contender{
		oneShot("next, a stamp on SQLite", "next", "order", "--kind", "stamp", "--store", url),
		oneShot("next --kind uuid7", "next", "--kind", "uuid7"),
	})

	// Memory is read just before the last lines, while the command waits to write them.
	const lines = 10_000_000
	cmd := exec.Command(program, "next", "order", "-n", strconv.Itoa(lines), "--store", url)
	out, start := bufio.NewScanner(must(cmd.StdoutPipe())), time.Now()
	check(cmd.Start())
	var peak float64
	for n := 0; out.Scan(); n++ {
		if n == lines-20_000 {
			peak = peakMB(cmd)
		}
	}
	check(cmd.Wait())
	fmt.Printf("  next -n %d: %.1f s, %.0f MB at its peak\n", lines, time.Since(start).Seconds(), peak)
}
