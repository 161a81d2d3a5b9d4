package scope

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// failureThreshold is how long a failure must last to count. A new RoleBinding takes a
	// moment to reach the authorizer, and that must not fail its tenant.
	failureThreshold = time.Second

	minBackoff = 25 * time.Millisecond
	maxBackoff = 10 * time.Second
)

var errUndelivered = errors.New("not delivered in time: the API server is slow, or the component has stopped reading this watch")

// health is how a retry loop is doing, for the handlers that wait on it. The zero
// value is pending: neither working nor failed.
type health struct {
	mu          sync.Mutex
	working     bool
	err         error // of the last attempt
	first, last time.Time
	backoff     time.Duration
	skipPause   bool          // skip the next pause
	changed     chan struct{} // made by a waiter, closed at the next change
}

func (h *health) succeed() { h.reset(true) }

func (h *health) reset(working bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.working, h.err, h.skipPause = working, nil, false
	h.notify()
}

// fail records an attempt, and reports whether the failure has outlasted failureThreshold.
func (h *health) fail(err error) (lasting bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last = time.Now(); h.err == nil {
		h.first = h.last
	}
	h.working, h.err = false, err
	h.notify()
	return h.last.Sub(h.first) >= failureThreshold
}

func (h *health) isWorking() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.working
}

func (h *health) failing() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err != nil
}

// await returns nil once the loop works or stopped is closed, and the error of the
// first attempt that fails after failAfter.
func (h *health) await(ctx context.Context, stopped <-chan struct{}, failAfter time.Time) error {
	for {
		h.mu.Lock()
		err := h.err
		if h.working || (err != nil && h.last.After(failAfter)) {
			h.mu.Unlock()
			return err
		}
		changed := h.nextChange()
		h.mu.Unlock()

		select {
		case <-changed:
		case <-stopped:
			return nil
		case <-ctx.Done():
			if err == nil {
				err = errUndelivered
			}
			return err
		}
	}
}

// pause waits before the next attempt, longer each time. Nothing cuts short
// retryAfter, which the API server asked for.
func (h *health) pause(ctx context.Context, retryAfter time.Duration) {
	select {
	case <-time.After(retryAfter):
	case <-ctx.Done():
	}
	h.mu.Lock()
	h.backoff = min(max(2*h.backoff, minBackoff), maxBackoff)
	timer := time.NewTimer(wait.Jitter(h.backoff, 0.25))
	defer timer.Stop()
	for !h.skipPause {
		changed := h.nextChange()
		h.mu.Unlock()
		select {
		case <-changed:
		case <-timer.C:
			return
		case <-ctx.Done():
			return
		}
		h.mu.Lock()
	}
	h.skipPause = false
	h.mu.Unlock()
}

// retryNow restarts the backoff of a loop that is failing.
func (h *health) retryNow() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err != nil {
		h.skipPause, h.backoff = true, 0
		h.notify()
	}
}

func (h *health) resetBackoff() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.backoff = 0
}

func (h *health) nextChange() <-chan struct{} {
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.changed
}

func (h *health) notify() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}
