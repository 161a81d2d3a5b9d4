package fission

import (
	"net/http"
	"strings"
	"sync"
)

// A replica that waits for its Lease runs no controller, so it lists in no tenant.
// Fission's also opens no watch, and so is not subscribed. One that does keep its
// caches warm acks on their delivery, or it would block every onboarding.

// lease tells a standby by its requests: it reads the Lease again and again, while
// a leader writes it.
type lease struct {
	mu      sync.Mutex
	reads   int           // since the last write
	waiting chan struct{} // closed while it is a standby
}

// standbyReads is two, because a candidate that wins reads once.
const standbyReads = 2

func newLease() *lease { return &lease{waiting: make(chan struct{})} }

func isLease(req *http.Request) bool {
	return strings.HasPrefix(req.URL.Path, "/apis/coordination.k8s.io/")
}

func (a *adapter) forwardLease(req *http.Request) (*http.Response, error) {
	response, err := a.proxy.RoundTrip(req)
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		a.lease.note(req.Method)
	}
	return response, err
}

func (l *lease) note(method string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if method == http.MethodGet {
		if l.reads++; l.reads == standbyReads {
			close(l.waiting)
		}
		return
	}
	if l.reads >= standbyReads {
		l.waiting = make(chan struct{})
	}
	l.reads = 0
}

// standby returns a channel that is closed once the component waits for its Lease.
func (l *lease) standby() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting
}
