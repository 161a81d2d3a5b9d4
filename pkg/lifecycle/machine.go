package lifecycle

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Machine holds the state of every tenant and stream.
type Machine struct {
	config  Config
	now     time.Time
	random  *rand.Rand
	effects Effects

	timers     timerHeap
	timersMade uint64

	// namespaces is every Namespace as last observed, tenant or not.
	namespaces map[string]Namespace
	static     map[string]bool
	tenants    map[string]*tenant
	// sorted holds the tenants by name, for paging and a repeatable order.
	sorted []*tenant
	// touched holds the tenants to settle before the current input returns.
	touched []*tenant
	// admitted counts the tenants that use capacity.
	admitted int
	// overflowed is true while some tenant may be waiting for capacity.
	overflowed bool
	census     census
	// startupWaits counts, per stage, the tenants that `synced` still waits for.
	startupWaits []int

	// components is sorted by name.
	components []*component
	stages     int
	// parts holds, sorted by name, those with a replica, and a placeholder for
	// each required component without one.
	parts []*part
	// streams is in the order of connection.
	streams    []*stream
	streamByID map[StreamID]*stream
	lastStream StreamID
}

// New returns a Machine that starts from a full list of the cluster's
// Namespaces and of the tenants that have objects of ours.
func New(now time.Time, config Config, namespaces []Namespace, objects map[string]Objects) *Machine {
	m := &Machine{
		config:     config,
		now:        now,
		random:     rand.New(rand.NewPCG(config.Seed, 0)),
		namespaces: make(map[string]Namespace, len(namespaces)),
		static:     map[string]bool{},
		tenants:    map[string]*tenant{},
		census:     newCensus(),
		streamByID: map[StreamID]*stream{},
	}
	for _, name := range config.Static {
		m.static[name] = true
	}
	for _, ns := range namespaces {
		m.namespaces[ns.Name] = ns
	}
	m.components, m.stages = newComponents(config.Components)
	m.rebuildParts()
	m.start(objects)
	m.settle()
	return m
}

// tenant returns the state under a name, which it makes if there is none.
func (m *Machine) tenant(name string) *tenant {
	t := m.tenants[name]
	if t == nil {
		t = &tenant{name: name}
		t.stored = m.namespaces[name].Condition
		m.tenants[name] = t
		at, _ := m.position(name)
		m.sorted = slices.Insert(m.sorted, at, t)
	}
	return t
}

func (m *Machine) position(name string) (int, bool) {
	return slices.BinarySearchFunc(m.sorted, name, func(t *tenant, name string) int {
		return strings.Compare(t.name, name)
	})
}

func (m *Machine) sortedAfter(name string) []*tenant {
	at, found := m.position(name)
	return m.sorted[at+count(found):]
}

func (m *Machine) touch(t *tenant) {
	if !t.touched {
		t.touched = true
		m.touched = append(m.touched, t)
	}
}

// settle draws every consequence of the current input.
func (m *Machine) settle() {
	for len(m.touched) > 0 {
		for i := 0; i < len(m.touched); i++ { //nolint:intrange // Settling one tenant may touch another.
			m.settleTenant(m.touched[i])
		}
		clear(m.touched)
		m.touched = m.touched[:0]
		// These two judge the whole population, so all else comes first.
		m.applyBrake()
		m.admitOverflow()
	}
}

func (m *Machine) settleTenant(t *tenant) {
	m.openStages(t)
	m.advanceRemoval(t)
	m.updateStatus(t)
	m.updateStartupWaits(t)
	m.request(t, TaskObjects, m.objectsDue(t))
	m.request(t, TaskLookup, m.lookupDue(t))
	m.request(t, TaskCondition, m.conditionDue(t))
	m.finishResync(t)
	t.touched = false
	m.forgetIfIdle(t)
}

// forgetIfIdle drops a name that nothing refers to any more.
func (m *Machine) forgetIfIdle(t *tenant) {
	busy := func(task task) bool { return task.running }
	if t.step != stepUnlisted || slices.ContainsFunc(t.tasks[:], busy) || m.conditionDue(t) != notDue || t.holdings > 0 {
		return
	}
	for _, task := range t.tasks {
		m.stop(task.retry)
	}
	at, _ := m.position(t.name)
	m.sorted = slices.Delete(m.sorted, at, at+1)
	delete(m.tenants, t.name)
}
