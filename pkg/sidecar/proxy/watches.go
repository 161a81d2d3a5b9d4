package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// reopenWithin is how long an informer can take to return to a restarted sidecar:
// client-go backs off for up to a minute before it watches, and again before it lists.
const reopenWithin = 2 * time.Minute

// watches knows which resources the program watches across its tenants.
type watches struct {
	saved *Set // the keys of open and missing
	log   *slog.Logger

	mu      sync.Mutex
	open    map[string]int
	opening int
	// missing were open when the sidecar last stopped. Until they are back, the
	// program's caches of them are stale.
	missing map[string]bool
	changed chan struct{} // closed and replaced at each change
}

func newWatches(saved *Set, log *slog.Logger) *watches {
	w := &watches{saved: saved, log: log, open: map[string]int{}, missing: map[string]bool{}, changed: make(chan struct{})}
	for _, resource := range saved.Restored {
		w.missing[resource] = true
	}
	time.AfterFunc(reopenWithin, func() { w.update(w.forgetMissing) })
	return w
}

func (w *watches) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *watches) forgetMissing() {
	for resource := range w.missing {
		w.warn(w.saved.Delete(resource))
	}
	clear(w.missing)
}

// requested notes a list or watch. A watch counts as opening until answered is called.
func (w *watches) requested(c Collection) {
	w.update(func() {
		// Only an informer's first request looks like this, so the program restarted too.
		if w.missing[c.Resource.GroupResource().String()] && (c.ResourceVersion == "0" || (c.Watch && c.FromStart())) {
			w.forgetMissing()
		}
		if c.Watch {
			w.opening++
		}
	})
}

func (w *watches) answered(c Collection, opened bool) {
	w.update(func() {
		w.opening--
		if !opened {
			return
		}
		resource := c.Resource.GroupResource().String()
		delete(w.missing, resource)
		if w.open[resource]++; w.open[resource] == 1 {
			w.warn(w.saved.Add(resource))
		}
	})
}

func (w *watches) closed(c Collection) {
	w.update(func() {
		resource := c.Resource.GroupResource().String()
		if w.open[resource]--; w.open[resource] == 0 {
			delete(w.open, resource)
			w.warn(w.saved.Delete(resource))
		}
	})
}

func (w *watches) warn(err error) {
	if err != nil {
		w.log.Warn("cannot record the open watches; after a restart, a tenant may be acknowledged early", "error", err.Error())
	}
}

// AwaitWatches returns once the program has a watch open, is opening no other,
// and has reopened those that a restart of the sidecar cut.
func (p *Proxy) AwaitWatches(ctx context.Context) error {
	w := p.watches
	for {
		w.mu.Lock()
		ready := len(w.open) > 0 && w.opening == 0 && len(w.missing) == 0
		missing, changed := slices.Sorted(maps.Keys(w.missing)), w.changed
		w.mu.Unlock()
		if ready {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if len(missing) > 0 {
				return fmt.Errorf("the component has not watched %s since its sidecar restarted: %w", strings.Join(missing, ", "), ctx.Err())
			}
			return fmt.Errorf("the component has not opened its watches of all namespaces: %w", ctx.Err())
		}
	}
}
