package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"
)

// unthrottled is more writes than the registry ever has in flight.
const unthrottled = 4096

var errMadeWay = errors.New("cancelled to make way for the Lease")

// Throttle keeps a replica's writes from starving its Lease. The API server
// queues an account's requests together unless a FlowSchema parts them, so a
// renewal can wait behind hundreds of slow writes.
//
// When a request for the Lease is late, the writes in flight are cancelled and
// sent again after it, fewer at once. Each prompt answer raises that limit.
type Throttle struct {
	late time.Duration
	log  *zap.Logger

	mu       sync.Mutex
	limit    int
	paused   bool
	waiting  []*write
	inFlight map[*write]struct{}
}

type write struct {
	admitted chan struct{}
	cancel   context.CancelCauseFunc
}

// NewThrottle returns a Throttle that acts once a request for the Lease is so late.
func NewThrottle(late time.Duration, log *zap.Logger) *Throttle {
	return &Throttle{late: late, log: log, limit: unthrottled, inFlight: map[*write]struct{}{}}
}

// ForLease returns a copy of config for the Lease's client.
func (t *Throttle) ForLease(config *rest.Config) *rest.Config { return Intercept(config, t.sendLease) }

// ForWork returns a copy of config whose writes make way for the Lease.
func (t *Throttle) ForWork(config *rest.Config) *rest.Config { return Intercept(config, t.sendWork) }

func (t *Throttle) sendLease(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	began := time.Now()
	paused := make(chan struct{})
	timer := time.AfterFunc(t.late, func() {
		t.pause()
		close(paused)
	})
	response, err := next.RoundTrip(request)
	if !timer.Stop() {
		<-paused
	}
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		t.pause()
	} else if err == nil {
		t.resume(time.Since(began) < t.late/2)
	}
	return response, err
}

func (t *Throttle) pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.paused && len(t.inFlight) > 0 {
		t.limit = max(1, len(t.inFlight)/4)
		t.log.Warn("the API server is slow to answer about the Lease; sending fewer writes at once", zap.Int("limit", t.limit))
	}
	t.paused = true
	for w := range t.inFlight {
		w.cancel(errMadeWay)
	}
}

func (t *Throttle) resume(prompt bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if prompt && !t.paused {
		t.limit = min(t.limit+t.limit/2+1, unthrottled)
	}
	t.paused = false
	t.admit()
}

// admit lets waiting writes go, oldest first. The caller holds t.mu.
func (t *Throttle) admit() {
	for !t.paused && len(t.waiting) > 0 && len(t.inFlight) < t.limit {
		w := t.waiting[0]
		t.waiting, t.inFlight[w] = t.waiting[1:], struct{}{}
		close(w.admitted)
	}
}

func (t *Throttle) sendWork(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return next.RoundTrip(request)
	}
	for {
		ctx, cancel := context.WithCancelCause(request.Context())
		response, err := t.sendOnce(next, request.WithContext(ctx), cancel)
		if err == nil {
			response.Body = cancelOnClose{response.Body, cancel}
			return response, nil
		}
		cancel(err)
		if !errors.Is(context.Cause(ctx), errMadeWay) || request.GetBody == nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

func (t *Throttle) sendOnce(next http.RoundTripper, request *http.Request, cancel context.CancelCauseFunc) (*http.Response, error) {
	w := &write{admitted: make(chan struct{}), cancel: cancel}
	t.mu.Lock()
	t.waiting = append(t.waiting, w)
	t.admit()
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waiting = slices.DeleteFunc(t.waiting, func(other *write) bool { return other == w })
		delete(t.inFlight, w)
		t.admit()
	}()
	select {
	case <-w.admitted:
		return next.RoundTrip(request)
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}
