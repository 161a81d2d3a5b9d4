package lifecycle

import (
	"fmt"
	"slices"
	"time"
)

// status is what a tenant's record shows. updateStatus derives it.
type status struct {
	phase   Phase
	tallies []*tally
	// restarted is true from the start of an onboarding to the next update. Such
	// a tenant does not keep the phase of its predecessor.
	restarted bool
	// resumesActive is true from the finding that an earlier leader left the
	// tenant ACTIVE to the next update.
	resumesActive bool
	// troubled is true from a failure until the tenant is ACTIVE again.
	troubled bool
	// changed is set by a change to the record that shown does not cover.
	changed    bool
	shown      shown
	generation int64
	updatedAt  time.Time
	counted    censusEntry
}

// shown is what a record was last derived from, labels and tallies aside.
type shown struct {
	uid                         UID
	step                        step
	phase                       Phase
	access, profile             partStatus
	departed                    int
	confirming, doomed, unbound bool
}

type partStatus struct {
	state     PartState
	lastError string
	updatedAt time.Time
}

// set reports whether that was a change.
func (p *partStatus) set(now time.Time, state PartState, lastError string) bool {
	if p.state == state && p.lastError == lastError {
		return false
	}
	*p = partStatus{state: state, lastError: lastError, updatedAt: now}
	return true
}

// tally sums the standings of one part's replicas for one tenant.
type tally struct {
	part                              *part
	holders, serving, failed, stalled int
	// waiting is how many replicas had yet to answer at the last update.
	waiting int
	partStatus
}

func (t *tenant) tally(p *part) *tally {
	for _, tally := range t.tallies {
		if tally.part == p {
			return tally
		}
	}
	t.tallies = append(t.tallies, &tally{part: p})
	return t.tallies[len(t.tallies)-1]
}

func (m *Machine) updateStatus(t *tenant) {
	before := t.phase
	hadRecord := before != noPhase
	if t.restarted {
		before = noPhase
	}
	if t.resumesActive {
		before = PhaseActive
	}
	t.restarted, t.resumesActive = false, false

	t.phase = m.phaseOf(t, before)
	m.updateParts(t)
	if t.phase != before {
		m.phaseChanged(t, before)
	}
	m.census.recount(t)

	now := shown{
		uid: t.uid, step: t.step, phase: t.phase, access: t.access, profile: t.profile,
		departed:   len(t.departed) + count(t.manyDeparted),
		confirming: t.confirmation != unconfirmed, doomed: t.doomed, unbound: !m.requiredBound(t),
	}
	if t.step != stepRemoving {
		now.departed = 0
	}
	if (t.changed || now != t.shown) && (hadRecord || t.phase != noPhase) {
		t.generation++
		t.updatedAt = m.now
		m.effects.Changed = append(m.effects.Changed, t.name)
	}
	t.changed, t.shown = false, now
}

func (m *Machine) phaseOf(t *tenant, before Phase) Phase {
	switch {
	case t.step == stepUnlisted:
		return noPhase
	case t.step == stepWaiting:
		return PhaseDiscovered
	case t.step == stepRemoved:
		return PhaseRemoved
	case !t.step.kept():
		return PhaseDeregistering
	case t.access.state == PartFailed || t.profile.state == PartFailed:
		return PhaseFailed
	}
	complete, stalled := t.provisioned() && t.served() && m.requiredBound(t), false
	for _, p := range m.parts {
		if !p.component.Required {
			continue
		}
		tally := t.tally(p)
		if tally.failed > 0 {
			return PhaseFailed
		}
		stalled = stalled || tally.stalled > 0
		complete = complete && tally.serving >= max(len(p.feeds), 1)
	}
	switch {
	case before == PhaseActive || complete:
		return PhaseActive
	case stalled:
		return PhaseFailed
	default:
		return PhaseRegistering
	}
}

func (m *Machine) phaseChanged(t *tenant, before Phase) {
	m.stop(t.quietUntil)
	switch t.phase {
	case PhaseRegistering:
		quiet := registeringDelay
		if before == noPhase && t.stored.Reason == ReasonFailed {
			// Give the failure that we inherited time to be reported again.
			quiet = max(quiet, 2*m.config.Timing.AckTimeout)
			t.troubled = true
		}
		t.quietUntil = m.after(quiet, func() { m.touch(t) })
	case PhaseFailed:
		// An inherited failure is not news.
		if !t.troubled && t.stored.Reason != ReasonFailed {
			part, status := m.firstFailure(t)
			m.notify(t, Notice{Kind: NoticeFailed, Part: part, Detail: status.lastError})
		}
		t.troubled = true
	case PhaseActive:
		notice := Notice{Kind: NoticeActive}
		if !t.began.IsZero() {
			notice.Took, t.began = max(m.now.Sub(t.began), 1), noTime
		}
		m.notify(t, notice)
		if t.troubled {
			m.notify(t, Notice{Kind: NoticeRecovered})
		}
		t.troubled = false
	case noPhase, PhaseDiscovered, PhaseDeregistering, PhaseRemoved:
		t.troubled = false
	}
}

func (m *Machine) updateParts(t *tenant) {
	t.tallies = slices.DeleteFunc(t.tallies, func(tally *tally) bool {
		t.changed = t.changed || (tally.part.retired && tally.state != partHidden)
		return tally.part.retired
	})
	for _, p := range m.parts {
		tally := t.tally(p)
		before := tally.state
		state, waiting := tally.judge(t)
		lastError := ""
		if state == PartFailed {
			lastError = m.errorOf(t, tally)
		}
		if tally.set(m.now, state, lastError) || waiting != tally.waiting {
			tally.waiting, t.changed = waiting, true
		}
		switch {
		case state == before:
		case state == PartFailed && tally.failed == 0:
			m.notify(t, Notice{Kind: NoticePartFailed, Part: p.name, Detail: lastError})
		// A replica catching up on a tenant that stays ACTIVE is not worth a line.
		case state == PartActive && (before == PartFailed || t.counted.phase != PhaseActive):
			m.notify(t, Notice{Kind: NoticePartSucceeded, Part: p.name})
		}
	}
}

// judge returns a part's state, and how many of its replicas have yet to answer.
func (tally *tally) judge(t *tenant) (PartState, int) {
	replicas := len(tally.part.feeds)
	waiting := replicas - tally.serving - tally.failed
	if !t.step.kept() {
		waiting = tally.holders - tally.failed
	}
	switch {
	case t.step <= stepWaiting:
		return partHidden, 0
	case tally.failed > 0 || (tally.stalled > 0 && t.phase != PhaseActive):
		return PartFailed, waiting
	case waiting > 0 || (replicas == 0 && t.step <= stepRemoving):
		return PartRegistering, waiting
	case t.step.kept():
		return PartActive, 0
	default:
		return partHidden, 0
	}
}

// errorOf prefers a reported failure to a timeout.
func (m *Machine) errorOf(t *tenant, tally *tally) string {
	for _, f := range tally.part.feeds {
		switch h := f.holdings[t]; {
		case h == nil:
		case h.standing.failed:
			return h.failure.text
		case h.standing.stalled && tally.failed == 0:
			return fmt.Sprintf("%s timed out: it has acknowledged nothing for %s", f.stream.instance(), m.config.Timing.AckTimeout)
		}
	}
	return ""
}

// firstFailure returns the failed part that matters most, if there is one.
func (m *Machine) firstFailure(t *tenant) (string, partStatus) {
	if t.access.state == PartFailed {
		return PartAccess, t.access
	}
	if t.profile.state == PartFailed {
		return PartProfile, t.profile
	}
	for _, required := range []bool{true, false} {
		for _, p := range m.parts {
			if tally := t.tally(p); tally.state == PartFailed && p.component.Required == required {
				return p.name, tally.partStatus
			}
		}
	}
	return "", partStatus{}
}
