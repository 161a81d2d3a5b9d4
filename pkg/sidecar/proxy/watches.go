package proxy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// reopenWithin is how long an informer can take to return to a restarted sidecar:
// client-go backs off for up to a minute before it watches, and again before it lists.
const reopenWithin = 2 * time.Minute

// watchKey tells a program's informers apart: a resource, and a digest of the selectors.
type watchKey string

func keyOf(c apiresource.Collection) watchKey {
	selectors := sha256.Sum256([]byte(c.LabelSelector + "\n" + c.FieldSelector))
	return watchKey(fmt.Sprintf("%s_%x", c.Resource.GroupResource(), selectors[:8]))
}

func (k watchKey) resource() string {
	resource, _, _ := strings.Cut(string(k), "_")
	return resource
}

// watches knows what the program watches across its tenants.
type watches struct {
	saved *Set // the keys of open and missing
	log   *slog.Logger

	mu      sync.Mutex
	open    map[watchKey]int
	opening int
	// missing were open when the sidecar last stopped. Until they are back, the
	// program's caches of them are stale.
	missing map[watchKey]bool
	// returning counts the requests for those that are being answered. giveUp forgets
	// them once there has been none for reopenWithin.
	returning int
	giveUp    *time.Timer
	// hasNothing is set while the program has no cache: it is new, or has ended.
	hasNothing bool
	changed    chan struct{} // closed and replaced at each change
}

func newWatches(saved *Set, log *slog.Logger) *watches {
	w := &watches{
		saved: saved, log: log, open: map[watchKey]int{}, missing: map[watchKey]bool{},
		hasNothing: len(saved.Names()) == 0, changed: make(chan struct{}),
	}
	for _, key := range saved.Names() {
		w.missing[watchKey(key)] = true
	}
	w.giveUp = time.AfterFunc(reopenWithin, func() {
		w.update(func() {
			if w.returning == 0 {
				w.forgetMissing()
			}
		})
	})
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
	for key := range w.missing {
		w.warn(w.saved.Delete(string(key)))
	}
	clear(w.missing)
}

// requested notes a list or watch. The caller calls answered once it knows whether
// a watch was opened.
func (w *watches) requested(c apiresource.Collection) (answered func(opened bool)) {
	key, returns := keyOf(c), false
	w.update(func() {
		if w.missing[key] && c.StartsInformer() { // The program restarted too.
			w.forgetMissing()
			w.hasNothing = true
		}
		if returns = w.missing[key]; returns {
			w.returning++
		}
		if c.Watch {
			w.opening++
		}
	})
	return func(opened bool) {
		w.update(func() {
			if returns {
				w.returning--
				w.giveUp.Reset(reopenWithin)
			}
			if c.Watch {
				w.opening--
			}
			if opened {
				delete(w.missing, key)
				w.hasNothing = false
				w.open[key]++
				w.warn(w.saved.Add(string(key)))
			}
		})
	}
}

func (w *watches) closed(c apiresource.Collection) {
	key := keyOf(c)
	w.update(func() {
		if w.open[key]--; w.open[key] == 0 {
			delete(w.open, key)
			w.warn(w.saved.Delete(string(key)))
		}
		w.hasNothing = len(w.open) == 0 && len(w.missing) == 0
	})
}

func (w *watches) programHasNothing() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasNothing
}

func (w *watches) warn(err error) {
	if err != nil {
		w.log.Warn("cannot record the open watches; after a restart, a tenant may be acknowledged early", "error", err.Error())
	}
}

// await returns once done is true. It calls done under the lock.
func (w *watches) await(ctx context.Context, done func() bool) error {
	for {
		w.mu.Lock()
		isDone, changed := done(), w.changed
		w.mu.Unlock()
		if isDone {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", w.explain(), ctx.Err())
		}
	}
}

// explain says what the proxy is waiting for.
func (w *watches) explain() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var resources []string
	for key := range w.missing {
		resources = append(resources, key.resource())
	}
	slices.Sort(resources)
	switch {
	case len(resources) > 0:
		return fmt.Sprintf("the component has not watched %s since its sidecar restarted", strings.Join(slices.Compact(resources), ", "))
	case len(w.open) == 0 || w.opening > 0:
		return "the component has not opened its watches of all namespaces"
	}
	return "the component has not taken on its new tenants"
}

// AwaitWatches returns once the program has a watch open, is opening no other,
// and has reopened those that a restart of the sidecar cut.
func (p *Proxy) AwaitWatches(ctx context.Context) error {
	w := p.watches
	return w.await(ctx, func() bool { return len(w.open) > 0 && w.opening == 0 && len(w.missing) == 0 })
}

// AwaitWatch returns once the program watches, in all namespaces, what c selects.
func (p *Proxy) AwaitWatch(ctx context.Context, c apiresource.Collection) error {
	key := keyOf(c)
	return p.watches.await(ctx, func() bool { return p.watches.open[key] > 0 })
}
