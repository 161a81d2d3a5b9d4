package leader

import (
	"context"
	"errors"
	"net/http"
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
	// The monotonic clock stands still while a machine is suspended, and the
	// wall clock can be set back, so both must agree.
	now := time.Now()
	inTime := now.Before(f.until) && now.Round(0).Before(f.until)
	return inTime && !f.closed, f.closed, f.changed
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

// FenceWrites wraps a transport to the API server, as rest.Config.Wrap expects,
// so that each write waits for AwaitLeading.
func (e *Election) FenceWrites(next http.RoundTripper) http.RoundTripper {
	return fencedTransport{fence: e.fence, next: next}
}

type fencedTransport struct {
	fence *fence
	next  http.RoundTripper
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.next.RoundTrip(request)
	}
	if err := t.fence.wait(request.Context()); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
