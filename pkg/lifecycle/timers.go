package lifecycle

import (
	"container/heap"
	"time"
)

// timer runs fire during the first Advance at or after its time.
type timer struct {
	at time.Time
	// order breaks ties, so that a run can be replayed.
	order uint64
	fire  func()
	// index is the place in the heap, or -1 once fired or stopped.
	index int
}

func (t *timer) pending() bool { return t != nil && t.index >= 0 }

type timerHeap []*timer

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.at.Equal(b.at) {
		return a.order < b.order
	}
	return a.at.Before(b.at)
}

func (h *timerHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	if t, ok := x.(*timer); ok {
		t.index = len(*h)
		*h = append(*h, t)
	}
}

func (h *timerHeap) Pop() any {
	s := *h
	last := s[len(s)-1]
	s[len(s)-1], *h = nil, s[:len(s)-1]
	last.index = -1
	return last
}

// Deadline returns when Advance is next due, if it is.
func (m *Machine) Deadline() (time.Time, bool) {
	if len(m.timers) == 0 {
		return time.Time{}, false
	}
	return m.timers[0].at, true
}

// Advance acts on every deadline up to now.
func (m *Machine) Advance(now time.Time) {
	m.now = now
	for len(m.timers) > 0 && !m.timers[0].at.After(now) {
		due := m.timers[0]
		m.stop(due)
		due.fire()
		m.settle()
	}
}

func (m *Machine) after(d time.Duration, fire func()) *timer {
	m.timersMade++
	t := &timer{at: m.now.Add(d), order: m.timersMade, fire: fire}
	heap.Push(&m.timers, t)
	return t
}

func (m *Machine) stop(t *timer) {
	if t.pending() {
		heap.Remove(&m.timers, t.index)
	}
}

// backoff is the wait after so many failures in a row: doubling, capped, and
// jittered so that what failed together does not retry together.
func (m *Machine) backoff(failures int) time.Duration {
	wait := min(firstRetry<<min(failures-1, 8), longestRetry)
	return wait/2 + m.upTo(wait/2)
}

func (m *Machine) upTo(d time.Duration) time.Duration {
	return time.Duration(m.random.Int64N(int64(d) + 1))
}
