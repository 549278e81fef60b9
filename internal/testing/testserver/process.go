// Package testserver starts real servers for tests, on loopback and in
// temporary folders, and stops them when the test ends.
//
// Where a server's program is missing the test is skipped, naming the package
// to install. When CI is set, it fails instead.
package testserver

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const startLimit = 90 * time.Second

// Missing skips the test, or fails it in CI, for want of something to install.
func Missing(tb testing.TB, what, install string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("%s is missing: install %s", what, install)
	}
	tb.Skipf("%s is missing: install %s", what, install)
}

// Program returns the path of a program that is in one of the folders, which
// may be patterns, or on the PATH.
func Program(tb testing.TB, name, install string, folders ...string) string {
	tb.Helper()
	for _, folder := range folders {
		if found, _ := filepath.Glob(filepath.Join(folder, name)); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name, install)
	}
	return path
}

// Process is a server that a test can kill and start again.
type Process struct {
	tb      testing.TB
	command func() *exec.Cmd
	ready   func(context.Context) error
	log     string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Run starts what command returns and waits until ready succeeds.
func Run(tb testing.TB, command func() *exec.Cmd, ready func(context.Context) error) *Process {
	tb.Helper()
	p := launch(tb, command, ready)
	p.await()
	return p
}

// launch is Run without the wait, for servers that are ready only together.
func launch(tb testing.TB, command func() *exec.Cmd, ready func(context.Context) error) *Process {
	tb.Helper()
	p := &Process{tb: tb, command: command, ready: ready, log: filepath.Join(tb.TempDir(), "log")}
	tb.Cleanup(p.Kill)
	p.launch()
	return p
}

// Start starts a server that was killed, on the same address and data.
func (p *Process) Start() {
	p.tb.Helper()
	p.launch()
	p.await()
}

func (p *Process) launch() {
	p.tb.Helper()
	log, err := os.Create(p.log)
	if err != nil {
		p.tb.Fatal(err)
	}
	defer log.Close()
	cmd, exited := p.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	isolate(cmd)
	if err := cmd.Start(); err != nil {
		p.tb.Fatal(err)
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

func (p *Process) await() {
	p.tb.Helper()
	var err error
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline) && p.running(); time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		err = p.ready(ctx)
		cancel()
		if err == nil {
			return
		}
	}
	output, _ := os.ReadFile(p.log)
	p.tb.Fatalf("%s did not start: %v\n%s", p.cmd, err, output)
}

// Output returns what the process has printed since it last started.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.log)
	must(p.tb, err)
	return string(output)
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Kill ends the server and its children as kill -9 does.
func (p *Process) Kill() {
	if p.running() {
		kill(p.cmd)
		<-p.exited
	}
}

// Address returns a loopback address that nothing listens on, and its port. The
// port lies below those that the system gives to outgoing connections, so it
// is still free when a killed server starts again.
func Address(tb testing.TB) (address, port string) {
	tb.Helper()
	for range 1000 {
		port = strconv.Itoa(nextPort())
		address = net.JoinHostPort("127.0.0.1", port)
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			return address, port
		}
	}
	tb.Fatal("no free port on loopback")
	return "", ""
}
