package registry

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// NotServedError says why a namespace has no record, and how to change that.
type NotServedError struct{ Explanation string }

func (e NotServedError) Error() string { return e.Explanation }

// Page is a run of records, sorted by name.
type Page struct {
	Records []lifecycle.Record
	// More is true if matching records follow the last.
	More bool
}

// ask is update for callers that may come before the first sync.
func (r *Registry) ask(question func(m *lifecycle.Machine, now time.Time) error) error {
	err := r.Ready()
	if err == nil {
		r.update(func(m *lifecycle.Machine, now time.Time) { err = question(m, now) })
	}
	return err
}

// Summary returns the current totals.
func (r *Registry) Summary() (summary lifecycle.Summary, err error) {
	err = r.ask(func(m *lifecycle.Machine, _ time.Time) error {
		summary = m.Summary()
		return nil
	})
	return summary, err
}

// Subscribers returns every stream, sorted by component and instance.
func (r *Registry) Subscribers() (subscribers []delivery.Subscriber, err error) {
	err = r.ask(func(m *lifecycle.Machine, now time.Time) error {
		subscribers = m.Streams(now).Subscribers()
		return nil
	})
	return subscribers, err
}

// Record returns a name's record, or a NotServedError.
func (r *Registry) Record(name string) (record lifecycle.Record, err error) {
	err = r.ask(func(m *lifecycle.Machine, _ time.Time) error {
		var found bool
		if record, found = m.Record(name); !found {
			return lifecycle.ErrNoRecord
		}
		return nil
	})
	return record, r.explain(name, err)
}

// List returns up to limit matching records whose names sort after the given one.
func (r *Registry) List(after string, filter lifecycle.Filter, limit int) (page Page, err error) {
	err = r.ask(func(m *lifecycle.Machine, _ time.Time) error {
		page = list(m, after, filter, limit)
		return nil
	})
	return page, err
}

func list(m *lifecycle.Machine, after string, filter lifecycle.Filter, limit int) Page {
	var page Page
	for record := range m.Records(after, filter) {
		if page.More = len(page.Records) == limit; page.More {
			break
		}
		page.Records = append(page.Records, record)
	}
	return page
}

// Resync retries now; an empty argument means all. It returns how many
// namespaces that covered.
func (r *Registry) Resync(name, component string) (covered int, err error) {
	err = r.ask(func(m *lifecycle.Machine, now time.Time) (err error) {
		covered, err = m.Resync(now, name, component)
		return err
	})
	return covered, r.explain(name, err)
}

// Approve lets held removals go ahead, all or none, and returns their names sorted.
// A name in holds is approved only for that kind of hold.
func (r *Registry) Approve(names []string, holds map[string]lifecycle.Code) (approved []string, err error) {
	err = r.ask(func(m *lifecycle.Machine, now time.Time) (err error) {
		if err := m.CheckHolds(holds); err != nil {
			return err
		}
		approved, err = m.Approve(now, names)
		return err
	})
	for _, name := range approved {
		r.parts.Log.Info("removal approved", zap.String("namespace", name))
	}
	return approved, err
}

func (r *Registry) explain(name string, err error) error {
	if errors.Is(err, lifecycle.ErrNoRecord) {
		return NotServedError{Explanation: r.parts.Watcher.Explain(name)}
	}
	return err
}
