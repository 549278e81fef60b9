package testserver

import (
	"strings"
	"testing"
)

// PostgresStandby is a streaming standby of a PostgresServer. Its methods for
// replication are those of MariaDBReplica.
type PostgresStandby struct {
	*PostgresServer
	primary *PostgresServer
}

// Standby copies the server and starts the copy as its standby. With
// synchronous, a commit waits from then on until a standby has it on disk, so
// pausing or killing the standby stalls all writes.
func (s *PostgresServer) Standby(tb testing.TB, synchronous bool) *PostgresStandby {
	tb.Helper()
	standby := startPostgres(tb, "pg_basebackup", "-d", s.url.String(), "--write-recovery-conf", "--checkpoint=fast")
	s.Await(tb, "SELECT count(*) > 0 FROM pg_stat_replication WHERE state = 'streaming'")
	if synchronous {
		s.Set(tb, "synchronous_standby_names", "*")
		s.Await(tb, "SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync'")
	}
	return &PostgresStandby{standby, s}
}

// Set changes a setting of the running server. The value is spelled as SHOW spells it.
func (s *PostgresServer) Set(tb testing.TB, name, value string) {
	tb.Helper()
	literal := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	s.Exec(tb, "ALTER SYSTEM SET "+name+" = "+literal, "SELECT pg_reload_conf()")
	s.Await(tb, "SELECT current_setting('"+name+"') = "+literal)
}

// CatchUp waits until the standby shows all that the primary has committed.
func (s *PostgresStandby) CatchUp(tb testing.TB) {
	tb.Helper()
	var position string
	must(tb, s.primary.scan("SELECT pg_current_wal_flush_lsn()::text", &position))
	s.Await(tb, "SELECT pg_last_wal_replay_lsn() >= '"+position+"'")
}

// StopReplication makes the standby fall behind: it receives nothing more.
func (s *PostgresStandby) StopReplication(tb testing.TB) {
	tb.Helper()
	s.Set(tb, "primary_conninfo", "")
	s.Await(tb, "SELECT count(*) = 0 FROM pg_stat_wal_receiver")
}

// StartReplication undoes StopReplication.
func (s *PostgresStandby) StartReplication(tb testing.TB) {
	tb.Helper()
	s.Set(tb, "primary_conninfo", s.primary.url.String())
}

// Promote makes the standby a primary, with all that it has received. If the old
// primary still runs, there are then two.
func (s *PostgresStandby) Promote(tb testing.TB) {
	tb.Helper()
	s.Exec(tb, "SELECT pg_promote(false)")
	s.Await(tb, "SELECT NOT pg_is_in_recovery()")
}
