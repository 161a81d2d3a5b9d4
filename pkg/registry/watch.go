package registry

import (
	"context"
	"errors"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	// watchBatch bounds the records copied under the lock at once.
	watchBatch = 256
	// maxUnread leaves room for every tenant to be replaced once.
	maxUnread = 2 * lifecycle.MaxNamespaces
)

// ErrWatchTooSlow ends a watch whose reader has left too many changes unread.
var ErrWatchTooSlow = errors.New("the watch fell too far behind; start a new one")

// Watch follows records. It keeps the names that changed, not each change, so
// a slow reader costs little and delays nobody.
type Watch struct {
	registry *Registry
	// only is the one name watched, or empty for all.
	only string
	wake chan struct{}

	// The rest is guarded by the registry's mutex.
	synced bool
	// cursor is the last name of the initial records sent so far.
	cursor string
	unread []string
	marked map[string]bool
}

// Changes is one step of a Watch.
type Changes struct {
	Records []lifecycle.Record
	Deleted []string
	// Synced is true on the step that completes the initial records.
	Synced bool
}

// Watch follows one name, or all if it is empty. The caller must close it.
func (r *Registry) Watch(name string) (*Watch, error) {
	w := &Watch{registry: r, only: name, wake: make(chan struct{}, 1), marked: map[string]bool{}}
	signal(w.wake)
	return w, r.ask(func(*lifecycle.Machine, time.Time) error {
		r.watches[w] = struct{}{}
		return nil
	})
}

// Close ends the watch.
func (w *Watch) Close() {
	w.registry.update(func(*lifecycle.Machine, time.Time) { delete(w.registry.watches, w) })
}

func (w *Watch) mark(names []string) {
	for _, name := range names {
		stillToList := !w.synced && name > w.cursor
		if stillToList || w.marked[name] || (w.only != "" && name != w.only) || len(w.unread) > maxUnread {
			continue
		}
		w.marked[name] = true
		w.unread = append(w.unread, name)
		signal(w.wake)
	}
}

// Next waits for changes.
func (w *Watch) Next(ctx context.Context) (Changes, error) {
	for {
		select {
		case <-ctx.Done():
			return Changes{}, ctx.Err()
		case <-w.wake:
		}
		var changes Changes
		err := w.registry.ask(func(m *lifecycle.Machine, _ time.Time) error {
			switch {
			case len(w.unread) > maxUnread:
				return ErrWatchTooSlow
			case w.synced:
				changes = w.nextChanged(m)
			default:
				changes = w.nextInitial(m)
			}
			if !w.synced || len(w.unread) > 0 {
				signal(w.wake)
			}
			return nil
		})
		if err != nil || changes.Synced || len(changes.Records)+len(changes.Deleted) > 0 {
			return changes, err
		}
	}
}

func (w *Watch) nextInitial(m *lifecycle.Machine) Changes {
	var page Page
	if w.only == "" {
		page = list(m, w.cursor, lifecycle.Filter{}, watchBatch)
	} else if record, ok := m.Record(w.only); ok {
		page.Records = append(page.Records, record)
	}
	if w.synced = !page.More; page.More {
		w.cursor = page.Records[len(page.Records)-1].Name
	}
	return Changes{Records: page.Records, Synced: w.synced}
}

func (w *Watch) nextChanged(m *lifecycle.Machine) Changes {
	var changes Changes
	taken := min(len(w.unread), watchBatch)
	for _, name := range w.unread[:taken] {
		delete(w.marked, name)
		if record, ok := m.Record(name); ok {
			changes.Records = append(changes.Records, record)
		} else {
			changes.Deleted = append(changes.Deleted, name)
		}
	}
	w.unread = w.unread[taken:]
	return changes
}
