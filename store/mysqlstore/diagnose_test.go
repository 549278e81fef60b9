package mysqlstore

import (
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// A server with innodb_read_only is refused before a write could get this error.
func TestCannotLockNamesItsCause(t *testing.T) {
	err := &mysql.MySQLError{Number: 1015, Message: "Can't lock file (errno: 165 - Table is read only)"}
	if advice := diagnose(err).Advice; !strings.Contains(advice, "innodb_read_only") {
		t.Errorf("got the advice %q", advice)
	}
}
