package scope

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

// stallTimeout is how long no list may start or end before the rest count as hanging.
const stallTimeout = 3 * time.Second

var errStalled = fmt.Errorf("it has not answered for %s", stallTimeout)

// fanOut is one list of many namespaces, each by a request of its own.
type fanOut struct {
	list func(ctx context.Context, namespace string) (listing, error)
	// partial is set if the caller can do without a namespace. The others then do
	// not wait for one that hangs.
	partial bool
}

// faultOfNamespace tells an error that can be one namespace's own from an outage.
// One object that cannot be decoded makes its namespace answer 500.
func faultOfNamespace(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInternalError(err) || apierrors.IsTimeout(err) ||
		errors.Is(err, context.DeadlineExceeded)
}

// run puts each namespace in one of its results. Those that it gave up on have errStalled.
func (f fanOut) run(ctx context.Context, namespaces []string) (map[string]listing, map[string]error) {
	type result struct {
		namespace string
		listing   listing
		err       error
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, started := make(chan result, len(namespaces)), make(chan struct{}, len(namespaces))
	running.Go(func() {
		goroutines := limit.NewSemaphore(maxInFlight)
		for _, namespace := range namespaces {
			release, err := goroutines.Acquire(ctx)
			if err != nil {
				return
			}
			started <- struct{}{}
			running.Go(func() {
				defer release()
				l, err := f.list(ctx, namespace)
				results <- result{namespace, l, err}
			})
		}
	})

	listings, failures := make(map[string]listing, len(namespaces)), map[string]error{}
	for waiting := true; waiting && len(listings)+len(failures) < len(namespaces); {
		var stalled <-chan time.Time
		if f.partial || len(failures) > 0 {
			stalled = time.After(stallTimeout)
		}
		select {
		case <-started:
		case r := <-results:
			if r.err == nil {
				listings[r.namespace] = r.listing
				break
			}
			// After one namespace's own fault the rest go on, so that each such tenant is reported.
			failures[r.namespace], waiting = r.err, f.partial || faultOfNamespace(r.err)
		case <-stalled:
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	for _, namespace := range namespaces {
		if _, listed := listings[namespace]; !listed && failures[namespace] == nil {
			failures[namespace] = errStalled
		}
	}
	return listings, failures
}
