package store

// Request asks a counter for a range of numbers. No field is negative.
type Request struct {
	Key string
	// N is how many numbers are wanted. With 0, the request only raises the
	// counter to Floor.
	N int64
	// Min is the fewest numbers of any use. If fewer are left, none is granted.
	Min int64
	// Floor is a value that the counter is taken to have reached.
	Floor int64
	// Limit is the highest number that may be granted.
	Limit int64
	// Exact grants only a range that starts right after Floor: if the counter is
	// past Floor, nothing changes.
	Exact bool
	// Create lets a missing counter start at 0.
	Create bool
}

// Grant is the answer to a Request: the numbers From+1 to To, which the store
// grants to nobody else. From equals To when nothing was granted.
type Grant struct {
	// Was is the counter's value before the request.
	Was int64
	// From is the larger of Was and the request's Floor.
	From int64
	// To is the counter's value after the request.
	To int64
}

// Apply returns the grant that r gets from a counter that holds value. It is
// the definition of Reserve: a driver need only learn the old value and store
// To in one atomic step.
func (r Request) Apply(value int64) Grant {
	from := max(value, r.Floor)
	n := min(r.N, max(r.Limit-from, 0))
	if n < r.Min || r.Exact && value > r.Floor {
		n = 0
	}
	return Grant{Was: value, From: from, To: from + n}
}
