package limit

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// Semaphore admits callers in order, up to [Bound].
type Semaphore struct {
	usual int

	mu            sync.Mutex
	running, slow int
	waiting       list.List // of chan struct{}, closed on admission
}

// NewSemaphore returns a semaphore with the usual number of slots.
func NewSemaphore(usual int) *Semaphore { return &Semaphore{usual: usual} }

// Acquire waits for a slot. If it succeeds, release must be called once.
func (s *Semaphore) Acquire(ctx context.Context) (release func(), err error) {
	admitted := make(chan struct{})
	var waiter *list.Element
	s.update(func() { waiter = s.waiting.PushBack(admitted) })

	select {
	case <-admitted:
		return s.hold(), nil
	case <-ctx.Done():
		s.update(func() {
			select {
			case <-admitted:
				s.running--
			default:
				s.waiting.Remove(waiter)
			}
		})
		return nil, ctx.Err()
	}
}

// hold times an admitted call, and returns the function that ends it.
func (s *Semaphore) hold() (release func()) {
	timer := time.AfterFunc(SlowAfter, func() { s.update(func() { s.slow++ }) })
	return func() {
		s.update(func() {
			s.running--
			if !timer.Stop() {
				s.slow--
			}
		})
	}
}

// update makes a change under the lock, and admits those for whom there is then room.
func (s *Semaphore) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	for s.waiting.Len() > 0 && s.running < Bound(s.usual, s.slow) {
		admitted, _ := s.waiting.Remove(s.waiting.Front()).(chan struct{})
		close(admitted)
		s.running++
	}
}
