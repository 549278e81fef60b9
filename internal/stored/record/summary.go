package record

// Summary is what a store may know of a definition. The whole of one needs the
// catalogue and every kind, which no store imports.
type Summary struct {
	Spec struct {
		Kind    string `json:"kind"`
		Gapless bool   `json:"gapless"`
	} `json:"spec"`
	Retired bool `json:"retired"`
}

// NeedsWorkers reports whether the sequence still reserves snowflake workers.
func (s Summary) NeedsWorkers() bool { return s.Spec.Kind == "snowflake" && !s.Retired }
