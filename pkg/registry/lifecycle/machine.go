package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// Machine has the state of every tenant.
type Machine struct {
	config  Config
	timers  *timers.Queue
	streams *delivery.Dispatcher
	effects Effects

	// namespaces is every Namespace as last observed, tenant or not.
	namespaces map[string]Namespace
	static     map[string]bool
	tenants    map[string]*tenant
	// records has, sorted by name, the tenants that have one.
	records []*tenant
	// touched has the tenants that have yet to be settled.
	touched []*tenant

	admitted int
	// overflowed is true while some tenant may be waiting for capacity.
	overflowed bool
	totals     totals
	brake      brake
	// parts is a buffer for updateStatus.
	parts []delivery.PartProgress
}

// New returns a Machine that starts from a full list of the cluster's
// Namespaces and of the tenants that have objects of ours.
func New(now time.Time, config Config, namespaces []Namespace, objects map[string]Objects) *Machine {
	m := &Machine{
		config:     config,
		timers:     timers.New(now, config.Seed),
		namespaces: make(map[string]Namespace, len(namespaces)),
		static:     map[string]bool{},
		tenants:    map[string]*tenant{},
		totals:     newTotals(),
	}
	m.streams = delivery.New(delivery.Config{
		Components:       config.Components,
		AccessNamespaces: config.AccessNamespaces,
		AckTimeout:       config.Timing.AckTimeout,
		DepartedFor:      config.Timing.RemovalTimeout,
		OnChange:         func(name string) { m.touch(m.tenant(name)) },
		OnFailure: func(name, part, text string) {
			m.notify(m.tenant(name), Notice{Kind: NoticePartFailed, Part: part, Code: CodeComponentFailed, Detail: text})
		},
	}, m.timers)
	for _, name := range config.Static {
		m.static[name] = true
	}
	for _, ns := range namespaces {
		m.namespaces[ns.Name] = ns
	}
	m.start(objects)
	m.settle()
	return m
}

// Streams returns the Dispatcher, for inputs from subscribers. The next Drain
// draws their consequences.
func (m *Machine) Streams(now time.Time) *delivery.Dispatcher {
	m.timers.Now = now
	return m.streams
}

// Deadline returns when Advance is next due, if it is.
func (m *Machine) Deadline() (time.Time, bool) { return m.timers.Deadline() }

// Advance acts on every deadline up to now.
func (m *Machine) Advance(now time.Time) {
	for m.timers.Now = now; m.timers.FireNext(); {
		m.settle()
	}
}

// tenant returns the state under a name, which it makes if there is none.
func (m *Machine) tenant(name string) *tenant {
	t := m.tenants[name]
	if t == nil {
		t = &tenant{name: name}
		t.stored = m.namespaces[name].Condition
		m.tenants[name] = t
	}
	return t
}

func (m *Machine) position(name string) (int, bool) {
	return slices.BinarySearchFunc(m.records, name, func(t *tenant, name string) int { return strings.Compare(t.name, name) })
}

func (m *Machine) recordsAfter(name string) []*tenant {
	at, found := m.position(name)
	return m.records[at+count(found):]
}

func (m *Machine) touch(t *tenant) {
	if !t.touched {
		t.touched = true
		m.touched = append(m.touched, t)
	}
}

// touchAfter settles a tenant again once d has passed.
func (m *Machine) touchAfter(t *tenant, d time.Duration) *timers.Timer {
	return m.timers.After(d, func() {
		if m.tenants[t.name] == t {
			m.touch(t)
		}
	})
}

// settle draws every consequence of the inputs so far.
func (m *Machine) settle() {
	for len(m.touched) > 0 {
		for i := 0; i < len(m.touched); i++ { //nolint:intrange // Settling one tenant may touch another.
			m.settleTenant(m.touched[i])
		}
		clear(m.touched)
		m.touched = m.touched[:0]
		// These two judge all tenants together, so they come last.
		m.applyBrake()
		m.admitOverflow()
	}
}

func (m *Machine) settleTenant(t *tenant) {
	for again := true; again; {
		m.updateLoss(t)
		t.progress = m.streams.Sync(t.name, m.target(t))
		again = t.inferGiven() || m.advanceWithdrawal(t)
	}
	m.updateStatus(t)
	m.request(t, TaskObjects, m.objectsDue(t))
	m.request(t, TaskLookup, m.lookupDue(t))
	m.request(t, TaskCondition, m.conditionDue(t))
	m.finishResync(t)
	t.touched = false

	busy := slices.ContainsFunc(t.tasks[:], func(task task) bool { return task.running })
	if t.state == stateNone && !busy && !t.progress.InUse && m.conditionDue(t) == notDue {
		delete(m.tenants, t.name)
	}
}
