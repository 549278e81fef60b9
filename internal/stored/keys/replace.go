package keys

import "strconv"

// setMark parts a name from the number of its set of counters. No name holds it.
const setMark = "~"

// CounterSet returns what stands for a sequence's name in the keys of one set of its
// counters and gapless records. A replacement that counts afresh gets a new set.
func CounterSet(name string, set int64) string {
	if set == 0 {
		return name
	}
	return name + setMark + strconv.FormatInt(set, 10)
}

// Replaced is a counter that is 1 once a sequence has had a second set.
func Replaced(name string) string { return Counter(name+setMark+"0", "", "") }
