package kube

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
)

const (
	// unthrottled is more writes than the registry ever has in flight.
	unthrottled = 4096
	// firstWrites is how many a burst may start with.
	firstWrites = 48
	// fewestWrites keeps a few writes that hang from stopping all others.
	fewestWrites = 16
)

// Throttle keeps a replica's writes from starving its Lease. The API server
// queues an account's requests together unless a FlowSchema parts them, so a
// renewal can wait behind hundreds of slow writes.
//
// When a request for the Lease is late, fewer writes are sent at once. Each prompt
// answer raises that limit again, but never far beyond what is in use, so that a burst
// grows step by step. No write is cancelled, since the API server may carry it out
// all the same.
type Throttle struct {
	late time.Duration
	log  *zap.Logger

	// A semaphore has a fixed size, so the limit is set by the share of it that a write takes.
	writes *semaphore.Weighted
	// turn lets one write at a time wait for its share, so that it goes by the current limit.
	turn            *semaphore.Weighted
	limit, inFlight atomic.Int64
}

// NewThrottle returns a Throttle that acts once a request for the Lease is so late.
func NewThrottle(late time.Duration, log *zap.Logger) *Throttle {
	t := &Throttle{late: late, log: log, writes: semaphore.NewWeighted(unthrottled), turn: semaphore.NewWeighted(1)}
	t.limit.Store(unthrottled)
	return t
}

// ForLease returns a copy of config for the Lease's client.
func (t *Throttle) ForLease(config *rest.Config) *rest.Config { return Intercept(config, t.sendLease) }

// ForWork returns a copy of config whose writes are limited.
func (t *Throttle) ForWork(config *rest.Config) *rest.Config { return Intercept(config, t.sendWork) }

func (t *Throttle) sendLease(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	began := time.Now()
	defer time.AfterFunc(t.late, t.lower).Stop()
	response, err := next.RoundTrip(request)
	switch {
	case err != nil:
	case response.StatusCode == http.StatusTooManyRequests:
		t.lower()
	case time.Since(began) < t.late/2:
		t.limit.Store(min(t.limit.Load()*3/2, max(2*t.inFlight.Load(), firstWrites), unthrottled))
	}
	return response, err
}

func (t *Throttle) lower() {
	if inFlight := t.inFlight.Load(); inFlight > fewestWrites {
		limit := max(inFlight/4, fewestWrites)
		t.limit.Store(limit)
		t.log.Warn("the API server is slow to answer about the Lease; sending fewer writes at once", zap.Int64("limit", limit))
	}
}

func (t *Throttle) sendWork(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return next.RoundTrip(request)
	}
	share, err := t.acquire(request.Context())
	if err != nil {
		return nil, err
	}
	defer t.writes.Release(share)
	t.inFlight.Add(1)
	defer t.inFlight.Add(-1)
	return next.RoundTrip(request)
}

func (t *Throttle) acquire(ctx context.Context) (share int64, err error) {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer t.turn.Release(1)
	share = unthrottled / t.limit.Load()
	return share, t.writes.Acquire(ctx, share)
}
