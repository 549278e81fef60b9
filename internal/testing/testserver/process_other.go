//go:build !linux

package testserver

import "os/exec"

func isolate(*exec.Cmd) {}

func kill(cmd *exec.Cmd) { _ = cmd.Process.Kill() }

// Pause skips the test: freezing a server is done on Linux only.
func (p *Process) Pause() { p.tb.Skip("freezing a server needs Linux") }

// Resume undoes Pause.
func (p *Process) Resume() {}
