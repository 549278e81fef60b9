//go:build !linux

package testserver

// Crash is Kill, because finding the server's children needs Linux.
func (s *PostgresServer) Crash() { s.Kill() }
