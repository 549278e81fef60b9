package client

// table is a map of at most maxRemembered entries, which forgets the oldest first.
type table[K comparable, V any] struct {
	values map[K]V
	order  []K
}

// put sets a key's value, and returns the value that had to go for it, or zero.
func (t *table[K, V]) put(key K, value V) (forgotten V) {
	if t.values == nil {
		t.values = map[K]V{}
	}
	if _, known := t.values[key]; !known {
		t.order = append(t.order, key)
	}
	t.values[key] = value
	if len(t.order) > maxRemembered {
		forgotten = t.values[t.order[0]]
		delete(t.values, t.order[0])
		t.order = t.order[1:]
	}
	return forgotten
}
