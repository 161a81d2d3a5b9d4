package lifecycle

import (
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// conditionState is what we believe the Namespace's condition to be.
type conditionState struct {
	stored Condition
	// storedUnknown is true after a failed write, which may yet have landed.
	storedUnknown bool
	// quietUntil spares the Registering condition while it is pending.
	quietUntil *timer
}

// ConditionWrite asks for a Namespace's condition to be set, or removed if it
// is the zero value.
type ConditionWrite struct {
	Name      string
	UID       UID
	Condition Condition
}

// observeCondition believes the watch only when it reports a change: until our
// own write comes back, it repeats what was there before.
func (t *tenant) observeCondition(before, after Namespace) {
	if before.UID != after.UID {
		t.stored, t.storedUnknown = after.Condition, false
	} else if !before.Condition.same(after.Condition) {
		t.stored = after.Condition
	}
}

func (m *Machine) storedIsRemoving(t *tenant) bool {
	return t.stored.Reason == ReasonRemoving && !t.storedUnknown && !t.tasks[TaskCondition].running
}

// wantedCondition is the condition that the live Namespace should have.
func (m *Machine) wantedCondition(t *tenant, live UID) Condition {
	if live != t.uid {
		return Condition{}
	}
	mark := markNotServed
	if t.step == stepHeld {
		mark = markHeld
	} else if t.served() {
		mark = markServed
	}
	switch t.phase {
	case PhaseActive:
		if t.step == stepHeld {
			return Condition{Reason: ReasonActive, Message: markHeld + ": select the namespace again, or approve its removal."}
		}
		return Condition{Reason: ReasonActive, Message: markServed + " by every required component."}
	case PhaseFailed:
		part, status := m.firstFailure(t)
		return Condition{Reason: ReasonFailed, Message: mark + ": " + part + " failed: " + text.Line(status.lastError, MaxErrorBytes)}
	case PhaseRegistering:
		if t.quietUntil.pending() && t.mayKeepStored() {
			return t.stored
		}
		return Condition{Reason: ReasonRegistering, Message: mark + ": registration is not complete."}
	case PhaseDeregistering:
		if t.step == stepResuming {
			return t.stored
		}
		return Condition{Reason: ReasonRemoving, Message: markNotServed + ": being taken from the components."}
	case noPhase, PhaseDiscovered, PhaseRemoved:
	}
	return Condition{}
}

// mayKeepStored reports whether the stored condition misleads neither a reader
// nor the next leader about a tenant that is registering.
func (t *tenant) mayKeepStored() bool {
	return t.stored.Reason != ReasonActive && t.stored.Reason != ReasonRemoving && t.stored.saysHeld() == (t.step == stepHeld)
}

func (m *Machine) conditionDue(t *tenant) Priority {
	live := m.namespaces[t.name].UID
	if live == "" {
		return notDue
	}
	wanted := m.wantedCondition(t, live)
	if !t.storedUnknown && wanted.same(t.stored) {
		return notDue
	}
	if onboarding := t.stored.Reason == "" || t.stored.Reason == ReasonRegistering; onboarding && t.step == stepSelected && wanted.Reason != ReasonFailed {
		return min(Deferrable, t.tasks[TaskCondition].priority())
	}
	return t.tasks[TaskCondition].priority()
}

// BeginCondition starts a TaskCondition. If it returns true, FinishCondition
// must follow.
func (m *Machine) BeginCondition(now time.Time, name string) (ConditionWrite, bool) {
	t, ok := m.begin(name, TaskCondition, m.conditionDue)
	if !ok {
		return ConditionWrite{}, false
	}
	live := m.namespaces[name].UID
	wanted := m.wantedCondition(t, live)
	switch {
	case wanted.Reason == "":
	case t.stored.Reason != "" && (wanted.Reason == ReasonActive) == (t.stored.Reason == ReasonActive):
		wanted.Since = t.stored.Since
	default:
		wanted.Since = now
	}
	return ConditionWrite{Name: name, UID: live, Condition: wanted}, true
}

// FinishCondition reports the outcome of a write.
func (m *Machine) FinishCondition(now time.Time, write ConditionWrite, err error) {
	m.now = now
	defer m.settle()

	current := write.UID == m.namespaces[write.Name].UID
	t := m.finish(write.Name, TaskCondition, current && err != nil)
	if !current {
		return
	}
	t.storedUnknown = err != nil
	if err == nil {
		t.stored = write.Condition
	}
}
