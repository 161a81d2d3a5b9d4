// Package timers keeps time for the state machine. It reads no clock and starts
// no goroutine, so a run can be replayed. It is one of the service's own parts,
// not an API for other programs.
package timers

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"time"
)

const (
	firstRetry   = 500 * time.Millisecond
	longestRetry = 30 * time.Second
)

// Queue holds the pending timers.
type Queue struct {
	// Now is the current time, as its owner last set it.
	Now     time.Time
	random  *rand.Rand
	pending byTime
	made    uint64
}

// Timer is one call to be made later. A nil Timer is a stopped one.
type Timer struct {
	// queue is nil once it has fired or was stopped.
	queue *Queue
	index int
	at    time.Time
	// order breaks ties.
	order uint64
	fire  func()
}

// New returns an empty Queue. The seed drives its jitter.
func New(now time.Time, seed uint64) *Queue {
	return &Queue{Now: now, random: rand.New(rand.NewPCG(seed, 0))}
}

// After arranges for FireNext to call fire once d has passed.
func (q *Queue) After(d time.Duration, fire func()) *Timer {
	q.made++
	t := &Timer{queue: q, at: q.Now.Add(d), order: q.made, fire: fire}
	heap.Push(&q.pending, t)
	return t
}

// Deadline returns the time of the next timer, if there is one.
func (q *Queue) Deadline() (time.Time, bool) {
	if len(q.pending) == 0 {
		return time.Time{}, false
	}
	return q.pending[0].at, true
}

// FireNext fires the next timer if it is due, and reports whether it was.
func (q *Queue) FireNext() bool {
	if at, ok := q.Deadline(); !ok || at.After(q.Now) {
		return false
	}
	due := q.pending[0]
	due.Stop()
	due.fire()
	return true
}

// Backoff is the wait after so many failures in a row. It doubles up to a limit,
// and is jittered so that what failed together does not retry together.
func (q *Queue) Backoff(failures int) time.Duration {
	wait := min(firstRetry<<min(failures-1, 8), longestRetry)
	return wait/2 + q.UpTo(wait/2)
}

// UpTo returns a random duration of at most d.
func (q *Queue) UpTo(d time.Duration) time.Duration {
	return time.Duration(q.random.Int64N(int64(d) + 1))
}

// Pending reports whether the timer has yet to fire.
func (t *Timer) Pending() bool { return t != nil && t.queue != nil }

// Stop cancels the timer if it is pending.
func (t *Timer) Stop() {
	if t.Pending() {
		heap.Remove(&t.queue.pending, t.index)
		t.queue = nil
	}
}

type byTime []*Timer

func (h *byTime) Len() int { return len(*h) }

func (h *byTime) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.order, b.order)) < 0
}

func (h *byTime) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *byTime) Push(x any) {
	if t, ok := x.(*Timer); ok {
		t.index = len(*h)
		*h = append(*h, t)
	}
}

func (h *byTime) Pop() any {
	s := *h
	last := s[len(s)-1]
	s[len(s)-1], *h = nil, s[:len(s)-1]
	return last
}
