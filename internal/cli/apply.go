package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/base/fault"
	"github.com/idmint/idmint/internal/cli/specfile"
)

type applyCmd struct {
	File   string `arg:"" placeholder:"FILE" help:"The file, or - for standard input."`
	DryRun bool   `help:"Check the file and print what would be done, but change nothing."`
}

func (applyCmd) Help() string {
	return `The whole file is checked, against the store too, before anything changes. Sequences that the file does not name are left alone. Its fields are those of define:

  sequences:
    order:   {kind: stamp, zone: Asia/Shanghai}
    invoice: {kind: serial, template: "INV-{yyyy}-{seq:6}"}

Examples:

  idmint apply sequences.yaml --dry-run
  idmint apply - < sequences.json`
}

const (
	// applyMemory is the size at which apply collects garbage early. The largest
	// file fits in it.
	applyMemory = 200 << 20
	// planBatch is how many definitions are tried out on one store in memory.
	planBatch = 1000
)

// The actions that an entry can call for.
const (
	actionDefine = "define"
	actionUpdate = "update"
	actionNone   = "none"
)

// change is what one entry calls for.
type change struct {
	Name   string   `json:"name"`
	Action string   `json:"action"`
	Fields []string `json:"fields,omitempty"`

	entry *specfile.Entry
	// Of a sequence to define: its fields as they were understood, so that a dry run
	// shows a slip, and the warnings of its preview.
	understood string
	warnings   []string
}

func (c *applyCmd) Run(ctx context.Context, a *app) error {
	// Garbage would otherwise let a large parsed file take twice its size in memory.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(applyMemory, debug.SetMemoryLimit(-1))))
	entries, err := await(ctx, 0, c.read)
	if err != nil {
		return err
	}
	b, err := a.backend(ctx)
	if err != nil {
		return err
	}
	changes, err := a.plan(ctx, b, entries)
	if err != nil {
		return fmt.Errorf("%s: %w", c.source(), err)
	}
	if !c.DryRun && len(changes) > 0 {
		if b, err = a.writable(ctx, b); err != nil {
			return err
		}
		if done, err := a.carryOut(ctx, b, changes); err != nil {
			return fmt.Errorf("%s: stopped after %d of %d sequences, and applying it again is safe: %w", c.source(), done, len(changes), err)
		}
	}
	return c.print(a, changes)
}

func (c *applyCmd) source() string {
	if c.File == "-" {
		return "standard input"
	}
	return c.File
}

func (c *applyCmd) read() (entries []*specfile.Entry, err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return nil, fmt.Errorf("cannot read the file (%w): check its path", err)
		}
		defer file.Close()
	}
	if entries, err = specfile.Read(file); err != nil {
		return nil, fmt.Errorf("%s: %w", c.source(), err)
	}
	return entries, nil
}

// plan compares the entries with the store, and changes nothing.
func (a *app) plan(ctx context.Context, b backend, entries []*specfile.Entry) ([]change, error) {
	checked := a.stderr.progress("sequences checked", int64(len(entries)))
	defer checked.stop()
	changes := make([]change, len(entries))
	for i, e := range entries {
		changes[i] = change{Name: e.Name, entry: e}
	}
	for batch := range slices.Chunk(changes, planBatch) {
		if err := a.planSome(ctx, b, batch); err != nil {
			return nil, err
		}
		checked.Add(int64(len(batch)))
	}
	return changes, checkSnowflakes(ctx, b, changes)
}

func (a *app) planSome(ctx context.Context, b backend, changes []change) error {
	stage, err := a.stage(ctx)
	if err != nil {
		return err
	}
	defer stage.Close()
	for i := range changes {
		c := &changes[i]
		seq, err := b.Sequence(ctx, c.Name)
		if errors.Is(err, idmint.ErrNotFound) {
			err = c.planDefinition(ctx, stage)
		} else if err == nil {
			err = c.planUpdate(ctx, seq)
		}
		if err != nil {
			return c.entry.Blame(err)
		}
	}
	return nil
}

func (c *change) planDefinition(ctx context.Context, stage *idmint.Mint) error {
	if _, err := stage.Define(ctx, c.Name, c.entry.Spec); err != nil {
		return err
	}
	preview, err := idmint.Preview(c.entry.Spec)
	var given []string
	for name := range c.entry.Spec.Fields() {
		given = append(given, name)
	}
	c.Action, c.understood, c.warnings = actionDefine, spellFields(preview.Spec, given), preview.Warnings
	return err
}

// planUpdate finds the fields in which the entry differs from a sequence that exists.
func (c *change) planUpdate(ctx context.Context, seq sequence) error {
	status, err := seq.Status(ctx)
	switch {
	case err != nil:
		return err
	case status.Retired:
		return errRetired(status.Name)
	}
	c.Action = actionNone
	if c.Fields, err = status.Spec.Changes(c.entry.Spec); len(c.Fields) > 0 {
		c.Action = actionUpdate
	}
	return err
}

// checkSnowflakes makes the one check that depends on the kind of store.
func checkSnowflakes(ctx context.Context, b backend, changes []change) error {
	i := slices.IndexFunc(changes, func(c change) bool { return c.Action == actionDefine && c.entry.Spec.Kind == idmint.Snowflake })
	if i < 0 {
		return nil
	}
	health, err := b.Health(ctx)
	if slices.ContainsFunc(health.Stores, func(s idmint.StoreHealth) bool { return s.Step > 0 }) {
		return changes[i].entry.Blame(fault.Invalid.In("kind", "a group of stores takes no snowflake: keep it in a single store"))
	}
	return err
}

// carryOut returns how many of the changes it made.
func (a *app) carryOut(ctx context.Context, b backend, changes []change) (int, error) {
	applied := a.stderr.progress("sequences applied", int64(len(changes)))
	defer applied.stop()
	for i := range changes {
		if err := changes[i].carryOut(ctx, b); err != nil {
			return i, changes[i].entry.Blame(err)
		}
		applied.Add(1)
	}
	return len(changes), nil
}

func (c *change) carryOut(ctx context.Context, b backend) error {
	if c.Action == actionDefine {
		seq, created, err := b.Create(ctx, c.Name, c.entry.Spec)
		if err != nil || created {
			return err
		}
		// Another caller has defined it since the plan was made.
		if err := c.planUpdate(ctx, seq); err != nil {
			return err
		}
	}
	if c.Action != actionUpdate {
		return nil
	}
	_, err := b.Update(ctx, c.Name, c.entry.Spec)
	return err
}

func (c *applyCmd) print(a *app, changes []change) error {
	for _, ch := range changes {
		for _, warning := range ch.warnings {
			a.warnf("sequence %q: %s", ch.Name, warning)
		}
	}
	if a.JSON {
		return a.out.json(struct {
			DryRun  bool     `json:"dry_run"`
			Changes []change `json:"changes"`
		}{c.DryRun, changes})
	}
	defined, updated := "defined", "updated"
	if c.DryRun {
		defined, updated = "would define", "would update"
	}
	for _, ch := range changes {
		switch ch.Action {
		case actionDefine:
			a.out.linef("%s %s: %s", defined, ch.Name, ch.understood)
		case actionUpdate:
			a.out.linef("%s %s: %s", updated, ch.Name, spellFields(ch.entry.Spec, ch.Fields))
		default:
			a.out.linef("unchanged %s", ch.Name)
		}
	}
	return nil
}
