package proctest

import (
	"bufio"
	"database/sql"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// raceForSerial has 30 processes define and use one new serial at once.
func raceForSerial(u user) {
	ids := u.together(30, 1, "next invoice -n 10 --kind serial --template INV-{yyyyMMdd}-{seq:5} --zone="+noon.String())
	wantOneTo(u.T, 300, numbers(u.T, time.Now().In(noon).Format("INV-20060102-"), ids))
}

// The default file and its folder are new too.
func TestFirstUseOnDefaultFile(t *testing.T) {
	raceForSerial(newUser(t))
	crowd := testserver.Size(10, 100)
	wantOneTo(t, crowd, numbers(t, "", newUser(t).together(crowd, 1, "next order --kind counter")))
}

func TestFirstUseOnRedis(t *testing.T) {
	raceForSerial(on(t, testserver.Redis(t).URL))
}

func TestKilledProcessesNeverRepeat(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{"strict": "--kind counter", "trend": "--kind counter --order trend", "snowflake": "--kind snowflake"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			var ids []string
			for round := range 8 {
				// The amounts vary so that the kill meets different steps of the work.
				ids = append(ids, killInMidRun(u, "next order -n 1000000000 "+spec, 1+round*9_000)...)
				ids = append(ids, u.run("next order")...)
			}
			wantDistinct(t, numbers(t, "", ids))
		})
	}
}

// killInMidRun kills a command once it has printed some lines, and returns every
// whole line that it printed.
func killInMidRun(u user, line string, lines int) (ids []string) {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(u.Context(), line)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	check(u.T, err)
	check(u.T, cmd.Start())
	for reader := bufio.NewReader(stdout); ; {
		id, err := reader.ReadString('\n')
		if err == io.EOF {
			break
		}
		check(u.T, err)
		if ids = append(ids, strings.TrimSpace(id)); len(ids) == lines {
			check(u.T, cmd.Process.Kill())
		}
	}
	if err := cmd.Wait(); err == nil || len(ids) < lines {
		u.Fatalf("the command ended by itself after %d IDs: %v\n%s", len(ids), err, &stderr)
	}
	return ids
}

func TestSnowflakeProcesses(t *testing.T) {
	u := newUser(t)
	ids := u.together(24, 1, "next event --kind snowflake -n 20000")
	if len(ids) != 24*20_000 {
		t.Errorf("got %d IDs", len(ids))
	}
	wantDistinct(t, numbers(t, "", ids))
}

// There are more commands than workers, so workers must come free again.
func TestSnowflakeOneShots(t *testing.T) {
	t.Parallel()
	runs := testserver.Size(50, 2000) // there are 1,024 workers
	ids := newUser(t).together(1, runs, "next event --kind snowflake")
	if len(ids) != runs {
		t.Errorf("got %d IDs", len(ids))
	}
	wantDistinct(t, numbers(t, "", ids))
}

func TestLiveBenchOnRedis(t *testing.T) {
	t.Parallel()
	g := testserver.Redis(t)
	u, key := on(t, g.URL), "icr:order:"+time.Now().In(noon).Format("2006:01:02")
	u.run("next order -n 7 --kind stamp --zone=" + noon.String())
	for _, step := range []struct{ line, want string }{{"bench order", "7"}, {"bench order --live", "30007"}} {
		u.run(step.line)
		if got, err := g.Nodes[0].Client.Get(t.Context(), key).Result(); got != step.want {
			t.Errorf("after %s, %s holds %q, %v; want %s", step.line, key, got, err, step.want)
		}
	}
}

func TestOneShotsBehindFenceLeaveNoGap(t *testing.T) {
	testserver.Long(t)
	g := testserver.Redis(t)
	u := newUser(t, "IDMINT_FENCE="+g.URL)
	// 400 at a time run through several windows.
	wantOneTo(t, 40*3*400, numbers(t, "", u.together(40, 3, "next order --kind counter -n 400")))
	windows := g.Nodes[0].Client.Keys(t.Context(), "idmint:window:*:order/*").Val()
	if len(windows) != 1 || g.Nodes[0].Client.HGet(t.Context(), windows[0], "position").Val() != "48000" {
		t.Errorf("Redis did not do the counting: it has the windows %q", windows)
	}
}

// On a slow machine, a crowd keeps the file locked for longer than one call waits.
func TestNextWaitsForBusyFile(t *testing.T) {
	t.Parallel()
	url := sqliteURL(t)
	u := on(t, url)
	u.run("next order --kind counter")
	rival, err := sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:"))
	check(t, err)
	defer rival.Close()
	rival.SetMaxOpenConns(1)
	_, err = rival.Exec("BEGIN IMMEDIATE")
	check(t, err)

	var stdout strings.Builder
	cmd := u.command(t.Context(), "next order")
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	note, _ := bufio.NewReader(stderr).ReadString('\n')
	_, err = rival.Exec("ROLLBACK")
	check(t, err)
	if err := cmd.Wait(); err != nil || stdout.String() != "2\n" || !strings.Contains(note, "busy") {
		t.Errorf("got %q, %v after the note %q", &stdout, err, note)
	}
}
