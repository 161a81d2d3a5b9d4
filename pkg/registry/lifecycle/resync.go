package lifecycle

import (
	"errors"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// A resync of every tenant goes at up to 2,000 a second.
const (
	resyncBatch = 40
	resyncPause = 20 * time.Millisecond
)

var (
	// ErrNoRecord means that the machine has no record of a name.
	ErrNoRecord = errors.New("no record")
	// ErrNothingToResync means that a record is DISCOVERED or REMOVED.
	ErrNothingToResync = errors.New("the namespace is DISCOVERED or REMOVED, so there is nothing to resync; its record says why")
)

type resyncState struct {
	resyncing  bool
	nextResync *timers.Timer
}

// Resync retries a tenant's work now. An empty name means every tenant; an
// empty component means all of them and provisioning. It returns how many
// tenants that covered.
func (m *Machine) Resync(now time.Time, name, component string) (int, error) {
	m.timers.Now = now
	defer m.settle()

	if err := delivery.CheckComponent(m.config.Components, component); component != "" && err != nil {
		return 0, err
	}
	switch t := m.tenants[name]; {
	case name == "":
		m.resyncAfter("", component)
		return m.admitted, nil
	case t == nil || t.state == stateNone:
		return 0, ErrNoRecord
	case t.in(outside):
		return 0, ErrNothingToResync
	default:
		m.resync(t, component, Urgent, delivery.Urgent)
		return 1, nil
	}
}

// resyncAfter resyncs the tenants that sort after a name, a few at a time: all at
// once, they would take the processors from a new tenant.
func (m *Machine) resyncAfter(name, component string) {
	rest := m.recordsAfter(name)
	for _, t := range rest[:min(len(rest), resyncBatch)] {
		if t.in(admitted) {
			m.resync(t, component, Background, delivery.Routine)
		}
	}
	if len(rest) > resyncBatch {
		last := rest[resyncBatch-1].name
		m.timers.After(resyncPause, func() { m.resyncAfter(last, component) })
	}
}

func (m *Machine) resync(t *tenant, component string, priority Priority, urgency delivery.Urgency) {
	t.resyncing = true
	m.notify(t, Notice{Kind: NoticeResyncStarted})
	m.touch(t)
	m.streams.Resync(t.name, component, urgency)
	if component != "" {
		return
	}
	for _, task := range t.tasks {
		task.retry.Stop()
	}
	if t.in(kept) {
		m.reprovision(t, priority)
	}
}

func (m *Machine) finishResync(t *tenant) {
	if objects := t.tasks[TaskObjects]; t.resyncing && !t.progress.Resyncing && objects.queued == notDue && !objects.running {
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
		m.believeWatch(t)
		m.resync(t, "", Background, delivery.Routine)
		t.nextResync = m.timers.After(period, fire)
	}
	t.nextResync.Stop()
	t.nextResync = m.timers.After(period/2+m.timers.UpTo(period), fire)
}
