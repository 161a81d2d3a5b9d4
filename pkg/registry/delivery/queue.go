package delivery

import "slices"

// item names one standing.
type item struct {
	entry    *entry
	receiver *receiver
}

// queue lists standings in the order in which their events fell due. One that no
// longer has the queue's activity is skipped, not searched for.
type queue struct {
	activity activity
	items    []item
	// limit is the length at which the items to skip are dropped, so that a stream
	// that reads nothing cannot grow it for ever.
	limit int
}

func (q *queue) has(it item) bool {
	st := it.entry.standing(it.receiver)
	return st != nil && st.activity == q.activity
}

func (q *queue) push(e *entry, r *receiver) {
	if q.items = append(q.items, item{e, r}); len(q.items) < max(q.limit, 2048) {
		return
	}
	seen := make(map[item]bool, len(q.items))
	q.items = slices.DeleteFunc(q.items, func(it item) bool {
		drop := seen[it] || !q.has(it)
		seen[it] = true
		return drop
	})
	q.limit = 2 * len(q.items)
}

// first returns the next standing, which stays queued until its activity changes.
func (q *queue) first() (item, bool) {
	for ; len(q.items) > 0; q.items = q.items[1:] {
		if q.has(q.items[0]) {
			return q.items[0], true
		}
	}
	q.items, q.limit = nil, 0
	return item{}, false
}
