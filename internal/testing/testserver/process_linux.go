package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// isolate gives a server its own process group, and has it die with the test.
func isolate(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

func kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// Pause freezes the server, so that it holds its connections and answers nothing.
func (p *Process) Pause() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGSTOP)
	// One thread gets the signal, and the others go on until it has had its turn.
	for deadline := time.Now().Add(startLimit); p.awake(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.tb.Errorf("%s did not pause", p.cmd)
			return
		}
	}
}

// awake reports whether one of the server's threads runs, or sleeps until it has work.
func (p *Process) awake() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.cmd.Process.Pid))
	return slices.ContainsFunc(threads, func(file string) bool {
		status, _ := os.ReadFile(file)
		return strings.Contains(string(status), "\nState:\tR") || strings.Contains(string(status), "\nState:\tS")
	})
}

// Resume undoes Pause.
func (p *Process) Resume() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGCONT) }
