package lifecycle

import (
	"maps"
	"slices"
)

// start rebuilds the state from what earlier leaders left in the cluster.
func (m *Machine) start(objects map[string]Objects) {
	names := slices.Concat(slices.Collect(maps.Keys(objects)), m.config.Static)
	for name, ns := range m.namespaces {
		if ns.wanted() || ns.Condition.Reason != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)

	// Earlier tenants come first, so that capacity never takes one away.
	var newcomers []*tenant
	for _, name := range slices.Compact(names) {
		t := m.tenant(name)
		t.source = m.sourceOf(name, SourceBackfill)
		if objects[name].Any || t.stored.Reason != "" {
			m.inherit(t, objects[name])
		} else {
			newcomers = append(newcomers, t)
		}
	}
	for _, t := range newcomers {
		m.admit(t)
	}
	m.awaitFirstAttempts()
}

// inherit takes over a name that an earlier leader worked on.
func (m *Machine) inherit(t *tenant, objects Objects) {
	ns := m.namespaces[t.name]
	if !ns.wanted() && (ns.UID == "" || ns.Terminating || t.stored.Reason == ReasonRemoving) {
		m.resumeRemoval(t)
		return
	}
	m.onboard(t)
	t.bound = objects.Bound
	t.inherited = t.stored.Reason != ReasonRemoving
	// A crash may have come between releasing a tenant and saying so.
	if t.stored.saysServed() || t.stored.Reason == ReasonActive || (!ns.Selected && !t.stored.saysNotServed()) {
		t.opened = m.stages
		t.began = noTime
	}
	if t.stored.Reason == ReasonActive && m.requiredBound(t) {
		t.resumesActive = true
		t.access.set(m.now, PartActive, "")
	}
	if ns.Selected {
		return
	}
	t.leftover = true
	m.judgeLeftoverAccess(t)
	m.unselect(t)
	if t.stored.saysHeld() {
		m.enter(t, stepHeld)
	}
}

// awaitFirstAttempts holds `synced` back, for at most the ack timeout, so that
// no component takes a set that is still being built for the whole.
func (m *Machine) awaitFirstAttempts() {
	m.startupWaits = make([]int, m.stages)
	for _, t := range m.sorted {
		if t.step == stepSelected {
			t.awaitedBy = m.stages
			for stage := range m.startupWaits {
				m.startupWaits[stage]++
			}
		}
	}
	m.after(m.config.Timing.AckTimeout, func() {
		m.startupWaits = nil
		m.wakeAll()
	})
}

// updateStartupWaits stops each stage waiting for a tenant once the tenant has
// been released to it, or will not be soon.
func (m *Machine) updateStartupWaits(t *tenant) {
	if t.awaitedBy == 0 || m.startupWaits == nil || (t.step == stepSelected && !t.attempted) {
		return
	}
	stillAwaitedBy := 0
	if t.served() {
		stillAwaitedBy = m.stages - t.opened
	}
	for ; t.awaitedBy > stillAwaitedBy; t.awaitedBy-- {
		stage := m.stages - t.awaitedBy
		if m.startupWaits[stage]--; m.startupWaits[stage] == 0 {
			m.wakeAll()
		}
	}
}

func (m *Machine) startedUp(c *component) bool {
	return m.startupWaits == nil || m.startupWaits[c.stage] == 0
}
