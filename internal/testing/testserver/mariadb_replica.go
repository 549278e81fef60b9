package testserver

import (
	"net"
	"testing"
)

// MariaDBReplica replicates from a primary. As by default, it is not read-only.
type MariaDBReplica struct {
	*MySQLServer
	primary *MySQLServer
}

// ReplicatedMariaDB starts a primary and its replica. With synchronous, a commit
// waits without limit until the replica has received it.
func ReplicatedMariaDB(tb testing.TB, synchronous bool) (*MySQLServer, *MariaDBReplica) {
	tb.Helper()
	primaryFlags := []string{"--server-id=1", "--log-bin=bin", "--sync-binlog=1"}
	replicaFlags := []string{"--server-id=2", "--log-bin=bin", "--sync-binlog=1", "--relay-log=relay"}
	if synchronous {
		primaryFlags = append(primaryFlags, "--rpl-semi-sync-master-enabled", "--rpl-semi-sync-master-wait-point=AFTER_SYNC",
			"--rpl-semi-sync-master-timeout=86400000")
		// The replica says goodbye to a primary that may be frozen.
		replicaFlags = append(replicaFlags, "--rpl-semi-sync-slave-enabled", "--rpl-semi-sync-slave-kill-conn-timeout=1")
	}
	primary := startMariaDB(tb, primaryFlags...)
	replica := &MariaDBReplica{startMariaDB(tb, replicaFlags...), primary}
	replica.Follow(tb, primary)
	return primary, replica
}

// Follow makes a server replicate from another. Two that follow each other are a ring.
func (s *MySQLServer) Follow(tb testing.TB, primary *MySQLServer) {
	tb.Helper()
	host, port, err := net.SplitHostPort(primary.Host())
	must(tb, err)
	s.Exec(tb, "CHANGE MASTER TO MASTER_HOST = '"+host+"', MASTER_PORT = "+port+", MASTER_USER = 'root', MASTER_CONNECT_RETRY = 1", "START REPLICA")
	s.Await(tb, "SELECT variable_value = 'ON' FROM information_schema.global_status WHERE variable_name = 'Slave_running'")
}

// CatchUp waits until the replica shows all that the primary has committed.
func (r *MariaDBReplica) CatchUp(tb testing.TB) {
	tb.Helper()
	var position string
	must(tb, r.primary.scan("SELECT @@gtid_binlog_pos", &position))
	r.Await(tb, "SELECT MASTER_GTID_WAIT('"+position+"', 1) = 0")
}

// StopReplication makes the replica fall behind: it receives nothing more.
func (r *MariaDBReplica) StopReplication(tb testing.TB) {
	tb.Helper()
	r.Exec(tb, "STOP REPLICA IO_THREAD")
}

// StartReplication undoes StopReplication.
func (r *MariaDBReplica) StartReplication(tb testing.TB) {
	tb.Helper()
	r.Exec(tb, "START REPLICA")
}

// Promote makes the replica a primary, with all that it has received. If the old
// primary still runs, there are then two.
func (r *MariaDBReplica) Promote(tb testing.TB) {
	tb.Helper()
	r.StopReplication(tb)
	r.Await(tb, "SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE state LIKE 'Slave has read all relay log%'")
	r.Exec(tb, "STOP REPLICA", "RESET REPLICA ALL")
}
