package lifecycle

import (
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// status is what a tenant's record shows.
type status struct {
	// subscribers has the parts that are not the registry's own.
	subscribers []partStatus
	warnings    []Warning
	shown       shown
	// changed is set by a change to the record that shown does not cover.
	changed    bool
	generation int64
	updatedAt  time.Time
	counted    counted

	// began is cleared once the tenant has been ACTIVE, and for one found served.
	began time.Time
	// troubled is true from a failure until the tenant is ACTIVE again.
	troubled bool
}

// shown is what the record last said.
type shown struct {
	explanation
	state   state
	life    uint64
	profile string
}

type partStatus struct {
	name string
	partOutcome
	updatedAt time.Time
	// component is nil for a provisioning part.
	component *Component
}

// partOutcome is zero for a part that the record leaves out.
type partOutcome struct {
	state          PartState
	code           Code
	lastError, fix string
	// waiting counts the replicas that have yet to answer.
	waiting int
}

// set reports whether that was a change.
func (p *partStatus) set(now time.Time, outcome partOutcome) bool {
	if p.state != outcome.state || p.lastError != outcome.lastError {
		p.updatedAt = now
	}
	changed := p.partOutcome != outcome
	p.partOutcome = outcome
	return changed
}

func (m *Machine) updateStatus(t *tenant) {
	if m.parts = m.parts[:0]; t.state != stateNone && t.state != stateWaiting {
		m.parts = m.streams.AppendParts(m.parts, t.name)
	}
	before := t.state
	if t.in(serving) {
		m.judge(t)
	}
	m.updateParts(t)
	if t.state != before {
		m.announceHealth(t)
	}
	m.updateWarnings(t)
	m.recount(t)

	now := shown{explanation: m.explain(t), state: t.state, life: t.life, profile: t.profileName}
	if (t.changed || now != t.shown) && (t.state != stateNone || t.shown.state != stateNone) {
		t.generation++
		t.updatedAt = m.timers.Now
		m.effects.Changed = append(m.effects.Changed, t.name)
	}
	t.changed, t.shown = false, now
}

// judge moves a tenant among the serving states. ACTIVE is sticky: only a
// reported failure ends it, not a replica that joins, leaves or is silent.
func (m *Machine) judge(t *tenant) {
	failed := t.access.state == PartFailed || t.profile.state == PartFailed
	complete := t.provisioned() && t.served() && m.requiredBound(t) && !t.deferred
	for _, p := range m.parts {
		if p.Component.Required {
			failed = failed || p.Error != "" || (p.TimedOut > 0 && t.state != stateActive)
			complete = complete && p.Serving >= max(p.Replicas, 1)
		}
	}
	switch {
	case failed && t.state != stateFailed:
		m.move(t, onFailure)
	case failed || t.state == stateActive:
	case complete:
		m.move(t, onAcknowledged)
	case t.state == stateFailed:
		m.move(t, onFailureGone)
		m.keepQuiet(t, registeringDelay)
	}
}

func (m *Machine) announceHealth(t *tenant) {
	switch {
	case t.state == stateFailed && !t.troubled:
		failure := t.firstFailure()
		m.notify(t, Notice{Kind: NoticeFailed, Part: failure.name, Code: failure.code, Detail: failure.lastError})
		t.troubled = true
	case t.state == stateActive:
		t.quiet.Stop()
		notice := Notice{Kind: NoticeActive}
		if !t.began.IsZero() {
			notice.Took, t.began = max(m.timers.Now.Sub(t.began), 1), time.Time{}
		}
		if m.notify(t, notice); t.troubled {
			m.notify(t, Notice{Kind: NoticeRecovered})
		}
		t.troubled = false
	}
}

func (m *Machine) updateParts(t *tenant) {
	sameName := func(old partStatus, p delivery.PartProgress) bool { return old.name == p.Name }
	if !slices.EqualFunc(t.subscribers, m.parts, sameName) {
		old := t.subscribers
		t.subscribers, t.changed = make([]partStatus, len(m.parts)), true
		for i, p := range m.parts {
			t.subscribers[i] = partStatus{name: p.Name, component: p.Component}
			if at := slices.IndexFunc(old, func(old partStatus) bool { return sameName(old, p) }); at >= 0 {
				t.subscribers[i] = old[at]
			}
		}
	}
	for i, p := range m.parts {
		part := &t.subscribers[i]
		before := part.state
		t.changed = part.set(m.timers.Now, m.subscriberOutcome(t, p)) || t.changed
		switch {
		case part.state == before:
		case part.code == CodeAckTimeout:
			m.notify(t, Notice{Kind: NoticePartFailed, Part: p.Name, Code: part.code, Detail: part.lastError})
		// A replica catching up on a tenant that stays ACTIVE is not worth a line.
		case part.state == PartActive && (before == PartFailed || t.shown.state != stateActive):
			m.notify(t, Notice{Kind: NoticePartSucceeded, Part: p.Name})
		}
	}
}

func (m *Machine) subscriberOutcome(t *tenant, p delivery.PartProgress) partOutcome {
	waiting := p.Having - p.Failed
	if t.in(serving) {
		waiting = p.Replicas - p.Serving - p.Failed
	}
	switch {
	case p.Error != "":
		return partOutcome{PartFailed, CodeComponentFailed, p.Error, "read the component's log", waiting}
	case p.TimedOut > 0 && t.state != stateActive:
		return partOutcome{PartFailed, CodeAckTimeout, m.streams.TimeoutError(t.name, p.Name), "check that instance, or restart it", waiting}
	case waiting > 0:
		return partOutcome{state: PartRegistering, code: CodeAwaitingAck, waiting: waiting}
	case p.Replicas == 0 && (t.in(serving) || t.awaitsLetGo()):
		return partOutcome{state: PartRegistering, code: CodeNoInstance, fix: "start the component, or read in its log why it cannot connect"}
	case t.in(serving):
		return partOutcome{state: PartActive}
	default:
		return partOutcome{}
	}
}

// firstFailure returns the failed part that matters most. It has no name if there is none.
func (t *tenant) firstFailure() (first partStatus) {
	if t.access.state == PartFailed {
		return partStatus{name: PartAccess, partOutcome: t.access.partOutcome}
	}
	if t.profile.state == PartFailed {
		return partStatus{name: PartProfile, partOutcome: t.profile.partOutcome}
	}
	for _, part := range t.subscribers {
		if part.state == PartFailed && (first.name == "" || (part.component.Required && !first.component.Required)) {
			first = part
		}
	}
	return first
}
