package lifecycle

import (
	"maps"
	"slices"
	"time"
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
		if m.admit(t); t.in(kept) {
			t.mode = firstAttempt
		}
	}
}

// inherit takes over a name that an earlier leader worked on.
func (m *Machine) inherit(t *tenant, objects Objects) {
	ns, stored := m.namespaces[t.name], t.stored
	leaves := stored.Reason == ReasonRemoving || (stored.Reason == "" && objects.Stray)
	if ns.UID == "" || ns.Terminating || (!ns.Selected && leaves) {
		m.resumeRemoval(t, objects)
		return
	}
	m.onboard(t, onSelected)
	t.bound, t.mode = objects.Bound, firstAttempt
	if !ns.Selected && stored.Served() && (stored.Reason == ReasonActive || m.requiredBound(t)) {
		t.mode = profileUnknown
	} else if !ns.Selected {
		t.mode = readOnly
		m.judgeReadOnlyAccess(t)
	}
	switch {
	case stored.Reason == ReasonSuspended && (ns.Suspended || !ns.Selected):
		if m.move(t, onSuspend); !stored.suspending() {
			m.move(t, onSuspended)
		}
		t.withdrawal.step = inherited
	case stored.Reason == ReasonSuspended || stored.Reason == ReasonRemoving:
	case stored.Served() || (!ns.Selected && !stored.notServed()):
		// The second is a crash between giving a tenant to the components and writing its condition.
		t.given, t.began = givenOut, time.Time{}
	default:
		t.given = maybeGiven
	}
	if stored.Reason == ReasonActive && m.requiredBound(t) {
		m.move(t, onAcknowledged)
		t.access.set(m.timers.Now, outcomeOf(nil))
	}

	// A tenant that is new must not queue behind thousands that are not.
	if t.state != stateRegistering {
		t.need = Background
	} else if stored.Reason == ReasonFailed || stored.Reason == ReasonRegistering {
		t.need = Retry
	}
	if held := stored.held(); held != noLoss {
		// updateLoss drops it if its cause has gone.
		t.loss = loss{kind: held, step: lossHeld}
	}
}

// inferGiven takes a component that already has an inherited tenant as proof
// that it was given out, and reports whether it did.
func (t *tenant) inferGiven() bool {
	proven := t.given == maybeGiven && t.progress.HasTarget
	if proven {
		t.given = givenOut
	}
	return proven
}
