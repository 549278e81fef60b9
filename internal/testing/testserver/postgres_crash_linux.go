package testserver

import "syscall"

// Crash ends the server and each of its children with kill -9.
func (s *PostgresServer) Crash() {
	s.Pause()
	s.signalChildren(syscall.SIGKILL)
	s.Process.Kill()
}
