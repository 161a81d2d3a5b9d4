package lifecycle

import (
	"slices"
	"strings"
)

// maxDeparted bounds how many disconnected holders a tenant remembers by name.
const maxDeparted = 8

// removal is the progress of taking a tenant away.
type removal struct {
	// approved is true between an operator's approval and its confirmation.
	approved bool
	// closed counts the stages sent REMOVE, from the last.
	closed int
	// doomed is true if the namespace is Terminating or gone.
	doomed   bool
	timeout  *timer
	timedOut bool
	// departed lists the instances that disconnected while holding this UID.
	departed []string
	// manyDeparted is true if there were more, so only the timeout can tell.
	manyDeparted bool
}

// unselect starts the grace.
func (m *Machine) unselect(t *tenant) {
	if t.step == stepSelected {
		m.notify(t, Notice{Kind: NoticeUnselected})
	}
	m.enter(t, stepGrace)
	t.deadline = m.after(m.config.Timing.RemovalGrace, func() { m.requireConfirmation(t) })
}

// doom removes a tenant whose namespace is Terminating or gone. That cannot be
// undone, so it needs no grace, brake or confirmation.
func (m *Machine) doom(t *tenant) {
	if t.step < stepRemoving {
		m.beginRemoval(t)
	}
	t.doomed = true
}

// resumeRemoval takes on a name that has objects or a removal of ours, but no tenant.
func (m *Machine) resumeRemoval(t *tenant) {
	ns := m.namespaces[t.name]
	if t.step == stepUnlisted {
		t.source = m.sourceOf(t.name, SourceBackfill)
	}
	t.uid, t.labels = ns.UID, ns.Labels
	m.enter(t, stepResuming)
	if ns.UID == "" || ns.Terminating {
		m.doom(t)
	} else {
		m.requireConfirmation(t)
	}
}

func (m *Machine) beginRemoval(t *tenant) {
	t.life++
	t.onboarding, t.provisioning = onboarding{}, provisioning{}
	t.closed, t.doomed, t.timedOut = 0, false, false
	m.enter(t, stepRemoving)
	m.notify(t, Notice{Kind: NoticeDeregistering})
	t.timeout = m.after(m.config.Timing.RemovalTimeout, func() {
		if t.step == stepRemoving {
			m.notify(t, Notice{Kind: NoticeRemovalTimeout, Detail: strings.Join(m.notLetGo(t), ", ")})
		}
		t.timedOut = true
		m.touch(t)
	})
}

func (m *Machine) advanceRemoval(t *tenant) {
	// A holder that we had not heard of has turned up in time.
	if (t.step == stepDraining || t.step == stepRevoking) && !t.timedOut && t.hasHolders() && !t.tasks[TaskObjects].running {
		m.enter(t, stepRemoving)
	}
	if t.step == stepRemoving {
		for t.closed < m.stages && (t.timedOut || m.mayCloseStage(t)) {
			t.closed++
			m.reviewAll(t)
		}
		if t.closed == m.stages && (t.timedOut || m.allLetGo(t)) {
			m.enter(t, stepDraining)
			t.deadline = m.after(m.config.Timing.RevokeDelay, func() { m.beginRevoking(t) })
		}
	}
	if t.step == stepDraining && t.doomed {
		m.beginRevoking(t)
	}
}

func (m *Machine) mayCloseStage(t *tenant) bool {
	if t.closed == 0 {
		// Try first to say so on the Namespace: the condition then never claims a
		// tenant that we took away, and the next leader resumes instead of re-adding.
		condition := t.tasks[TaskCondition]
		return t.doomed || condition.failures > 0 || m.storedIsRemoving(t)
	}
	for _, p := range m.parts {
		tally := t.tally(p)
		if m.withdrawnFrom(t, p.component) && tally.failed+tally.stalled < tally.holders {
			return false
		}
	}
	return true
}

// withdrawnFrom reports whether a component should let go of the tenant.
func (m *Machine) withdrawnFrom(t *tenant, c *component) bool {
	return t.step > stepRemoving || (t.step == stepRemoving && c.stage >= m.stages-t.closed)
}

func (m *Machine) allLetGo(t *tenant) bool {
	return !t.hasHolders() && !slices.ContainsFunc(m.components, (*component).missing)
}

func (t *tenant) hasHolders() bool {
	return len(t.departed) > 0 || t.manyDeparted ||
		slices.ContainsFunc(t.tallies, func(tally *tally) bool { return tally.holders > 0 })
}

// notLetGo names what a removal is waiting for.
func (m *Machine) notLetGo(t *tenant) []string {
	var names []string
	for _, p := range m.parts {
		if p.component.missing() {
			names = append(names, p.name+" (no instance)")
		} else if t.tally(p).holders > 0 {
			names = append(names, p.name)
		}
	}
	for _, instance := range t.departed {
		names = append(names, instance+" (disconnected)")
	}
	if t.manyDeparted {
		names = append(names, "other disconnected instances")
	}
	return names
}

func (t *tenant) rememberDeparted(instance string) {
	switch {
	case slices.Contains(t.departed, instance):
	case len(t.departed) < maxDeparted:
		t.departed = append(t.departed, instance)
	default:
		t.manyDeparted = true
	}
}

func (t *tenant) forgetDeparted(instance string) {
	t.departed = slices.DeleteFunc(t.departed, func(name string) bool { return name == instance })
}

func (m *Machine) beginRevoking(t *tenant) {
	m.enter(t, stepRevoking)
	m.hurry(t, TaskObjects)
	m.requireConfirmation(t)
}

func (m *Machine) completeRemoval(t *tenant) {
	m.notify(t, Notice{Kind: NoticeRemoved})
	t.provisioning = provisioning{}
	t.departed, t.manyDeparted = nil, false
	if m.static[t.name] {
		m.retire(t)
		return
	}
	m.enter(t, stepRemoved)
	t.deadline = m.after(RemovedRetention, func() { m.retire(t) })
}
