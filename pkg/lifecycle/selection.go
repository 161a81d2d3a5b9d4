package lifecycle

import (
	"maps"
	"time"
)

var noTime time.Time

// Observe reports a Namespace's new state. One with no UID was deleted.
// Observations of one name come in the order in which they happened.
func (m *Machine) Observe(now time.Time, ns Namespace) {
	m.now = now
	defer m.settle()

	before := m.namespaces[ns.Name]
	if ns.UID == "" {
		delete(m.namespaces, ns.Name)
	} else {
		m.namespaces[ns.Name] = ns
	}
	if m.tenants[ns.Name] == nil && !ns.wanted() && ns.Condition.Reason == "" {
		return
	}
	t := m.tenant(ns.Name)
	m.touch(t)
	t.observeCondition(before, ns)
	if t.step == stepWaiting || ns.wanted() {
		t.changed = t.changed || before.UID != ns.UID || before.Terminating != ns.Terminating || !maps.Equal(before.Labels, ns.Labels)
	}

	switch {
	case ns.wanted() && t.step.kept() && ns.UID == t.uid:
		m.keep(t, ns)
	case ns.wanted():
		if t.step != stepWaiting {
			t.source = m.sourceOf(t.name, SourceWatcher)
		}
		m.admit(t)
	case t.step == stepWaiting:
		m.retire(t)
	case !t.step.admitted():
	case ns.UID != t.uid || ns.Terminating:
		m.doom(t)
	case t.step == stepSelected:
		m.unselect(t)
	}
}

func (m *Machine) sourceOf(name string, labelled Source) Source {
	if m.static[name] {
		return SourceEnv
	}
	return labelled
}

// admit onboards a tenant, or makes it wait if it is absent or there is no room.
func (m *Machine) admit(t *tenant) {
	if t.step != stepWaiting {
		m.notify(t, Notice{Kind: NoticeDiscovered})
	}
	switch {
	case !m.namespaces[t.name].wanted():
		m.setAside(t, stepWaiting)
	case !t.step.admitted() && m.admitted >= m.config.Capacity:
		m.overflowed = true
		m.setAside(t, stepWaiting)
	default:
		m.onboard(t)
		m.notify(t, Notice{Kind: NoticeRegistering})
	}
}

// admitOverflow gives freed capacity to the tenants that wait for it.
func (m *Machine) admitOverflow() {
	if !m.overflowed || m.admitted >= m.config.Capacity {
		return
	}
	m.overflowed = false
	for _, t := range m.sorted {
		if t.step != stepWaiting || !m.namespaces[t.name].wanted() {
			continue
		}
		if m.admitted >= m.config.Capacity {
			m.overflowed = true
			return
		}
		m.admit(t)
	}
}

// onboard starts a tenant from provisioning, whatever came before under its name.
func (m *Machine) onboard(t *tenant) {
	ns := m.namespaces[t.name]
	if ns.UID != t.uid {
		t.departed, t.manyDeparted = nil, false
	}
	t.life++
	t.uid, t.labels, t.offers = ns.UID, ns.Labels, nil
	t.onboarding = onboarding{began: m.now}
	t.provisioning = provisioning{}
	t.access.set(m.now, PartRegistering, "")
	t.restarted, t.tasks[TaskObjects].failures = true, 0
	m.reprovision(t, Urgent)
	m.enter(t, stepSelected)
	m.schedulePeriodicResync(t)
}

// keep handles a tenant that is still, or again, selected.
func (m *Machine) keep(t *tenant, ns Namespace) {
	relabelled := !maps.Equal(t.labels, ns.Labels)
	if relabelled {
		t.offers = nil
	}
	t.labels = ns.Labels
	if relabelled || t.step != stepSelected {
		t.leftover = false
		m.reprovision(t, Urgent)
		m.enter(t, stepSelected)
	}
}

// retire ends a record, though a static name always keeps one.
func (m *Machine) retire(t *tenant) {
	if m.static[t.name] {
		m.setAside(t, stepWaiting)
	} else {
		m.setAside(t, stepUnlisted)
	}
}

func (m *Machine) setAside(t *tenant, to step) {
	t.uid, t.labels, t.offers = "", nil, nil
	t.provisioning = provisioning{}
	m.enter(t, to)
}

// openStages releases a served tenant to each further stage once the earlier
// ones have answered.
func (m *Machine) openStages(t *tenant) {
	for t.served() && t.opened < m.stages && m.openStagesAnswered(t) {
		m.release(t, t.opened+1)
	}
}

func (m *Machine) release(t *tenant, stages int) {
	if t.opened < stages {
		t.opened = stages
		m.reviewAll(t)
	}
}

func (m *Machine) openStagesAnswered(t *tenant) bool {
	for _, p := range m.parts {
		tally := t.tally(p)
		if t.offeredTo(p.component) && tally.serving+tally.failed+tally.stalled < len(p.feeds) {
			return false
		}
	}
	return true
}
