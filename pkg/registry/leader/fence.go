package leader

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errEnded = errors.New("this replica is stopping")

// fence is open while no other replica can be the leader. It reads the clock at
// each use, because a process that was paused wakes all its goroutines at once:
// a timer that closed it would race with them.
type fence struct {
	mu      sync.Mutex
	until   time.Time
	closed  bool
	changed chan struct{}
}

func newFence() *fence { return &fence{changed: make(chan struct{})} }

func (f *fence) openUntil(until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.until = until
	f.wake()
}

// close is final.
func (f *fence) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.wake()
}

func (f *fence) wake() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *fence) isOpen() bool {
	open, _, _ := f.state()
	return open
}

func (f *fence) state() (open, closed bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.inTime() && !f.closed, f.closed, f.changed
}

// lapsedSince reports whether the fence was open after then, and has run out.
func (f *fence) lapsedSince(then time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.until.After(then) && !f.inTime()
}

// inTime asks both clocks: the monotonic one stands still while a machine is
// suspended, and the wall clock can be set back.
func (f *fence) inTime() bool {
	now := time.Now()
	return now.Before(f.until) && now.Round(0).Before(f.until)
}

func (f *fence) wait(ctx context.Context) error {
	for {
		open, closed, changed := f.state()
		if open {
			return nil
		}
		if closed {
			return errEnded
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
