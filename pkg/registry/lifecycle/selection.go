package lifecycle

import (
	"maps"
	"time"
)

// Observe reports a Namespace's new state. One with no UID was deleted.
// Observations of one name come in the order in which they happened.
func (m *Machine) Observe(now time.Time, ns Namespace) {
	m.timers.Now = now
	defer m.settle()

	before := m.namespaces[ns.Name]
	if m.namespaces[ns.Name] = ns; ns.UID == "" {
		delete(m.namespaces, ns.Name)
	}
	if m.tenants[ns.Name] == nil && !ns.wanted() && ns.Condition.Reason == "" {
		return
	}
	t := m.tenant(ns.Name)
	m.touch(t)
	t.observeCondition(before, ns)
	t.changed = t.changed || before.UID != ns.UID || !maps.Equal(before.Labels, ns.Labels)

	switch {
	case !ns.wanted() && t.state == stateWaiting:
		m.retire(t)
	case !ns.wanted() && t.in(kept) && m.deleted(t):
		m.beginRemoval(t)
	case !ns.wanted():
		// updateLoss starts the grace, which does not cover the access that labels give.
		if t.in(kept) && !maps.Equal(before.Labels, ns.Labels) {
			m.reprovision(t, Urgent)
		}
	case !t.in(kept) || ns.UID != t.uid:
		if t.state != stateWaiting {
			t.source = m.sourceOf(t.name, SourceWatcher)
		}
		m.admit(t)
	case t.in(suspension) && !ns.Suspended:
		m.onboard(t, onResume)
		m.notify(t, Notice{Kind: NoticeResumed})
	case t.loss.kind == lossRemoval || !maps.Equal(t.labels, ns.Labels):
		if t.labels = ns.Labels; t.mode == readOnly || t.mode == profileUnknown {
			t.mode = normal
		}
		m.reprovision(t, Urgent)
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
	if t.state != stateWaiting {
		m.notify(t, Notice{Kind: NoticeDiscovered})
	}
	switch {
	case !m.namespaces[t.name].wanted():
		m.setAside(t, onBlocked)
		return
	case t.in(outside) && m.admitted >= m.config.Capacity:
		m.overflowed = true
		m.setAside(t, onBlocked)
		return
	case t.in(kept):
		m.onboard(t, onRecreated)
	default:
		m.onboard(t, onSelected)
	}
	m.notify(t, Notice{Kind: NoticeRegistering})
}

// admitOverflow gives freed capacity to the tenants that wait for it.
func (m *Machine) admitOverflow() {
	if !m.overflowed || m.admitted >= m.config.Capacity {
		return
	}
	m.overflowed = false
	for _, t := range m.records {
		if t.state == stateWaiting && m.namespaces[t.name].wanted() && !m.overflowed {
			m.admit(t)
		}
	}
}

// onboard starts a tenant from provisioning, whatever came before under its name.
func (m *Machine) onboard(t *tenant, on event) {
	ns := m.namespaces[t.name]
	m.move(t, on)
	t.life++
	t.uid, t.labels, t.given = ns.UID, ns.Labels, notGiven
	t.endWithdrawal()
	m.startLoss(t, noLoss)
	t.provisioning, t.tasks[TaskObjects].failures = provisioning{}, 0
	t.access.set(m.timers.Now, partOutcome{state: PartRegistering, code: CodeProvisioning})
	m.reprovision(t, Urgent)
	m.schedulePeriodicResync(t)

	t.began, t.troubled = m.timers.Now, t.stored.Reason == ReasonFailed
	quiet := registeringDelay
	if t.troubled {
		// A failure that we inherited gets time to be reported again.
		quiet = max(quiet, 2*m.config.Timing.AckTimeout)
	}
	m.keepQuiet(t, quiet)
}

// retire ends a record, though a static name always keeps one.
func (m *Machine) retire(t *tenant) {
	if m.static[t.name] {
		m.setAside(t, onBlocked)
	} else {
		m.setAside(t, onForgotten)
	}
}

func (m *Machine) setAside(t *tenant, on event) {
	t.uid, t.labels = "", nil
	if t.state != transitions[on].to {
		m.move(t, on)
	}
}
