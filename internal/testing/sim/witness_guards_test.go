package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/internal/testing/testserver"
)

// A simulation that would pass without a guard proves nothing about it. So this builds
// the simulation again with each of the witness's guards taken out of the source.
func TestTheSimulationCatchesEachGuardRemoved(t *testing.T) {
	testserver.Long(t)
	const random, scene = "TestWitnessSimulation", "TestPauseAtEveryStoreCall/witness-"
	for _, guard := range []struct {
		name, file, caughtBy string
		edits                []string // old, new, and so on
	}{
		{"the witness must grant too", "counters.go", random, []string{"case t.witness.Was <= t.store.From:", "case true:"}},
		{"an exact request is not retried", "counters.go", random, []string{"case r.Exact:", "case false:"}},
		{"a lost counter is restored", "counters.go", random, []string{"if err = p.restore(ctx, r.Key); err == nil {", "if false {"}},
		{"a raise lifts the witness", "counters.go", scene + "lost-raise", []string{"Floor: g.From, Limit", "Floor: g.From * min(r.N, 1), Limit"}},
		{"a grant comes with both sides' records", "counters.go", scene + "lost-drop", []string{"case mirrored(key) &&", "case false &&"}},
		{"a grant checks the pairing", "counters.go", scene + "replaced", []string{
			"if !bytes.Equal(inStore[0], p.agreed.Load().store) {", "if false {", "if !a.matches(inStore[0], inWitness[0]) {", "if false {",
		}},
		{"an empty witness gets a new ID", "pairing.go", scene + "replaced", []string{"next.Witness = f.newID", `next.Witness = "same"`}},
		{"a read repairs", "records.go", random, []string{"if !mirrored(key) || p.alone() {", "if key != keys.Levelling || p.alone() {"}},
		{"a write reaches the witness", "records.go", scene + "lost-retirement", []string{"err := p.witness.Swap(ctx, key, old, value)", "var err error"}},
		{"edits are counted, not timed", "records.go", scene + "rival-edit", []string{"return fields.Edits", "return fields.Revision"}},
		{"the witness wins a tie", "records.go", scene + "rival-edit", []string{">= version(key, inStore) {", "> version(key, inStore) {"}},
		{"the two are brought level", "level.go", random, []string{"if err = p.pass(ctx, began.WitnessLost); err == nil {", "if err == nil {"}},
	} {
		t.Run(guard.name, func(t *testing.T) {
			seeds := "20" // the run stops at the first that fails
			if guard.caughtBy == random {
				seeds = "100"
			}
			out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-failfast",
				"-overlay", overlay(t, guard.file, guard.edits), "-run", guard.caughtBy, ".", "-sim.seeds", seeds).CombinedOutput()
			_, broke, caught := strings.Cut(string(out), " broke ")
			if err == nil || !caught {
				t.Fatalf("the simulation did not notice: %v\n%.2000s", err, out)
			}
			t.Logf("broke %.160s", broke)
		})
	}
}

// overlay returns a file for go's -overlay that edits one of the witness's files.
func overlay(t *testing.T, file string, edits []string) string {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join(witnessSource, file))
	check(err)
	source, err := os.ReadFile(path)
	check(err)
	for i := 0; i < len(edits); i += 2 {
		if n := strings.Count(string(source), edits[i]); n != 1 {
			t.Fatalf("%s has %q %d times, not once", file, edits[i], n)
		}
	}
	edited, index := filepath.Join(t.TempDir(), file), filepath.Join(t.TempDir(), "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {path: edited}})
	check(err)
	check(os.WriteFile(edited, []byte(strings.NewReplacer(edits...).Replace(string(source))), 0o600))
	check(os.WriteFile(index, replace, 0o600))
	return index
}

const witnessSource = "../../backend/pair"
