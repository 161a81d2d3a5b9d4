package lifecycle

import (
	"errors"
	"time"
)

// A resync of every tenant goes at up to 2,000 a second.
const (
	sweepSize  = 40
	sweepPause = 20 * time.Millisecond
)

var (
	// ErrNoRecord means that the machine has no record of a name.
	ErrNoRecord = errors.New("no record")
	// ErrNothingToResync means that a record is DISCOVERED or REMOVED.
	ErrNothingToResync = errors.New("the namespace is DISCOVERED or REMOVED, so there is nothing to resync; its record says why")
)

// Resync retries a tenant's work now. An empty name means every tenant; an
// empty component means all of them and provisioning. It returns how many
// tenants that covered.
func (m *Machine) Resync(now time.Time, name, componentName string) (int, error) {
	var only *component
	if componentName != "" {
		var err error
		if only, err = m.component(componentName); err != nil {
			return 0, err
		}
	}
	m.now = now
	defer m.settle()

	if name == "" {
		m.sweep("", only)
		return m.admitted, nil
	}
	switch t := m.tenants[name]; {
	case t == nil || t.step == stepUnlisted:
		return 0, ErrNoRecord
	case !t.step.admitted():
		return 0, ErrNothingToResync
	default:
		m.resync(t, only, Urgent)
		return 1, nil
	}
}

// sweep resyncs the tenants that sort after a name, a few at a time: all at once,
// they would take the processors from a new tenant.
func (m *Machine) sweep(after string, only *component) {
	rest := m.sortedAfter(after)
	for _, t := range rest[:min(len(rest), sweepSize)] {
		m.resync(t, only, Background)
	}
	if len(rest) > sweepSize {
		last := rest[sweepSize-1].name
		m.after(sweepPause, func() { m.sweep(last, only) })
	}
}

// resync repeats a tenant's work for one component or, if only is nil, all of it.
func (m *Machine) resync(t *tenant, only *component, p Priority) {
	if !t.step.admitted() {
		return
	}
	t.resyncing = true
	m.notify(t, Notice{Kind: NoticeResyncStarted})
	m.touch(t)
	if only == nil {
		m.resyncOwnWork(t, p)
	}
	for h := range m.holdingsOf(t) {
		if only != nil && h.feed.stream.component != only {
			continue
		}
		if h.failure != nil {
			m.stop(h.failure.retry)
		}
		if h.uid != "" {
			h.resync = max(h.resync, p)
		}
		m.review(h)
	}
}

func (m *Machine) resyncOwnWork(t *tenant, p Priority) {
	m.hurry(t, TaskLookup)
	m.hurry(t, TaskCondition)
	if t.step.kept() {
		m.reprovision(t, p)
	} else if t.step == stepRevoking && t.deadline.pending() {
		m.beginRevoking(t)
	}
}

func (m *Machine) finishResync(t *tenant) {
	objects := t.tasks[TaskObjects]
	if t.resyncing && t.resyncs == 0 && objects.queued == notDue && !objects.running {
		t.resyncing = false
		m.notify(t, Notice{Kind: NoticeResyncFinished})
	}
}

// schedulePeriodicResync spreads tenants evenly over the period, and spares
// each its first half.
func (m *Machine) schedulePeriodicResync(t *tenant) {
	period := m.config.Timing.ResyncPeriod
	if period <= 0 {
		return
	}
	var fire func()
	fire = func() {
		// By now the watch has shown our last write, or its undoing.
		if !t.tasks[TaskCondition].running {
			t.stored = m.namespaces[t.name].Condition
		}
		m.resync(t, nil, Background)
		t.periodic = m.after(period, fire)
	}
	m.stop(t.periodic)
	t.periodic = m.after(period/2+m.upTo(period), fire)
}
