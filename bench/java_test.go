package bench

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
)

// BenchmarkJava runs the Java client and CosId's segment chain in one JVM, with both
// counters in one MySQL. CosId goes to the database itself, and the client through a server.
func BenchmarkJava(b *testing.B) {
	dir := testserver.CopyJava(b, "../clients/java")
	testserver.Maven(b, dir, "package", "-Pbenchmark", "--projects", "benchmark", "--also-make")
	database := testserver.MySQL(b)
	ours, theirs := database.Fresh(b), database.Fresh(b)

	define(b, openStore(b, ours), "row", idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend})
	address, _ := testserver.Address(b)
	testserver.Run(b, func() *exec.Cmd {
		return exec.Command(testserver.Command(b), "serve", "--store", ours, "--http", address, "--resp", "off")
	}, func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})

	steps, db := []string{"1000", "10000000"}, database.DB(b, theirs) // the second is the client's largest fetch
	must(db.Exec("CREATE TABLE cosid (name VARCHAR(100) PRIMARY KEY, last_max_id BIGINT NOT NULL DEFAULT 0, last_fetch_time BIGINT NOT NULL DEFAULT 0)"))
	for _, step := range steps {
		must(db.Exec("INSERT INTO cosid (name) VALUES (?)", "bench."+step))
	}
	target, table := filepath.Join(dir, "benchmark", "target"), must(url.Parse(theirs))
	jvm := exec.Command("java", "-cp", filepath.Join(target, "classes")+string(os.PathListSeparator)+filepath.Join(target, "dependency", "*"),
		"io.github.idmint.benchmark.Turns", address, "jdbc:mysql://"+table.Host+table.Path+"?user=root", steps[0], steps[1])
	in, out := must(jvm.StdinPipe()), must(jvm.StdoutPipe())
	jvm.Stderr = os.Stderr
	check(jvm.Start())
	defer func() { _, _ = jvm.Process.Kill(), jvm.Wait() }()

	for _, threads := range []int{1, 2, 16} {
		inJVM := func(name, id string) contender {
			return contender{name, func() (rate float64) {
				must(fmt.Fprintln(in, id, threads, turn.Milliseconds()))
				must(fmt.Fscan(out, &rate))
				return rate
			}}
		}
		compare(fmt.Sprintf("Java, %d threads", threads), one(inJVM("idmint's client", "idmint")),
			inJVM("CosId, step 1,000", steps[0]), inJVM("CosId, step 10 million", steps[1]))
	}
}
