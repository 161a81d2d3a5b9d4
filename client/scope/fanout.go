package scope

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

// A list leaves out the namespaces that have not answered only when the fault is
// theirs: none has answered for stallTimeout, the API server then answers for another
// within probeTimeout, and still none answers for lastWait. An outage that had just
// ended would release them in that last wait.
const (
	stallTimeout = 5 * time.Second
	probeTimeout = time.Second
	lastWait     = 2 * time.Second
)

// fanOut is one list of many namespaces, each by a request of its own.
type fanOut struct {
	api   *upstream
	query query

	progress chan struct{} // signalled when a namespace's list starts or ends

	mu        sync.Mutex
	listings  map[string]listing
	forbidden []string
	answered  string // the latest namespace that was listed
	failure   error  // fails the whole list
	lastError error  // of a namespace that is still being tried
}

func (s *Scope) listEach(ctx context.Context, q query, namespaces []string) (*snapshot, error) {
	f := &fanOut{api: s.api, query: q, progress: make(chan struct{}, 1), listings: make(map[string]listing, len(namespaces))}
	listCtx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.listAll(listCtx, cancel, namespaces)
	}()
	err := f.wait(ctx, done)
	cancel()
	<-done
	for _, err := range []error{f.failure, ctx.Err(), err} {
		if err != nil {
			return nil, err
		}
	}

	slices.Sort(f.forbidden)
	snap := &snapshot{query: q, listings: f.listings, forbidden: f.forbidden}
	for _, namespace := range namespaces {
		_, listed := f.listings[namespace]
		if _, forbidden := slices.BinarySearch(f.forbidden, namespace); !listed && !forbidden {
			snap.unanswered = append(snap.unanswered, namespace)
		}
	}
	return snap, nil
}

func (f *fanOut) listAll(ctx context.Context, cancel context.CancelFunc, namespaces []string) {
	var running sync.WaitGroup
	defer running.Wait()
	goroutines := limit.NewSemaphore(maxInFlight)
	for _, namespace := range namespaces {
		release, err := goroutines.Acquire(ctx)
		if err != nil {
			return
		}
		f.noteProgress()
		running.Go(func() {
			defer release()
			if !f.list(ctx, namespace) {
				cancel()
			}
			f.noteProgress()
		})
	}
}

// list reports whether the other namespaces are still worth listing.
func (f *fanOut) list(ctx context.Context, namespace string) bool {
	for {
		l, err := f.api.listWithRetries(ctx, f.query, namespace, nil)
		if ctx.Err() != nil {
			return false
		}
		if again := f.record(namespace, l, err); !again {
			return err == nil || apierrors.IsForbidden(err)
		}
	}
}

func (f *fanOut) record(namespace string, l listing, err error) (tryAgain bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil:
		f.listings[namespace], f.answered = l, namespace
	case apierrors.IsForbidden(err):
		f.forbidden = append(f.forbidden, namespace)
	case apierrors.IsInternalError(err): // One object that cannot be decoded does this to its namespace.
		f.lastError = fmt.Errorf("list in %s: %w", namespace, err)
		return true
	case f.failure == nil:
		f.failure = fmt.Errorf("list in %s: %w", namespace, err)
	}
	return false
}

func (f *fanOut) noteProgress() {
	select {
	case f.progress <- struct{}{}:
	default:
	}
}

// wait returns nil once every list has ended or the rest can be left out.
func (f *fanOut) wait(ctx context.Context, done <-chan struct{}) error {
	for serverWorks := false; ; {
		timeout := stallTimeout
		if serverWorks {
			timeout = lastWait
		}
		select {
		case <-done:
			return nil
		case <-f.progress:
			serverWorks = false
			continue
		case <-time.After(timeout):
		}
		if serverWorks {
			return nil
		}
		f.mu.Lock()
		answered, lastError := f.answered, f.lastError
		f.mu.Unlock()
		if serverWorks = answered != "" && f.answersPromptly(ctx, answered); !serverWorks && lastError != nil {
			return lastError
		}
	}
}

func (f *fanOut) answersPromptly(ctx context.Context, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return f.api.probe(ctx, f.query, namespace) == nil
}
