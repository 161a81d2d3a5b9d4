package lifecycle

import "time"

// step is where a name is in its life, in finer grain than Phase. The order of
// the constants is used.
type step uint8

const (
	// stepUnlisted has no record; a stream holds the name, or it bears our condition.
	stepUnlisted step = iota
	// stepWaiting is static and absent, or beyond capacity.
	stepWaiting
	stepSelected
	// stepGrace is unselected, and served as it was until the grace ends.
	stepGrace
	// stepHeld is unselected, and served as it was until an operator approves.
	stepHeld
	// stepResuming is a removal that we found unfinished and have yet to confirm.
	stepResuming
	// stepRemoving sends REMOVE, stage by stage.
	stepRemoving
	// stepDraining gives components time to finish before access goes.
	stepDraining
	stepRevoking
	stepRemoved
)

// admitted steps count against capacity.
func (s step) admitted() bool { return s >= stepSelected && s <= stepRevoking }

// kept steps take the namespace from nobody.
func (s step) kept() bool { return s >= stepSelected && s <= stepHeld }

// confirmation is the progress of the live lookup that must precede a
// destructive step.
type confirmation uint8

const (
	unconfirmed confirmation = iota
	confirmationWanted
	// confirmationAsked means that the running lookup began after the need arose.
	confirmationAsked
	confirmed
)

// tenant is all that is known under one name.
type tenant struct {
	name string
	// uid is the namespace that the record is about; empty unless admitted or removed.
	uid UID
	// labels are frozen while unselected, so a dropped label changes no version
	// and no profile.
	labels map[string]string
	source Source
	step   step
	// deadline ends the current step, if a time does.
	deadline     *timer
	confirmation confirmation
	// life counts onboardings and removals; a result from an earlier one is void.
	life uint64

	onboarding
	removal
	provisioning
	status
	conditionState

	tasks [TaskCondition + 1]task
	// offers caches what each component is sent.
	offers []*Offer
	// holdings counts those of every feed under this name.
	holdings int
	// awaitedBy counts the stages, from the last, whose `synced` waits for it.
	awaitedBy int
	// doubts counts holdings of another UID that only a lookup can judge.
	doubts int
	// resyncs counts holdings with a requested resync unanswered.
	resyncs   int
	resyncing bool
	periodic  *timer
	touched   bool
}

// onboarding is reset whenever a tenant starts from provisioning.
type onboarding struct {
	// opened counts the stages released to, from the first. Above zero, and
	// while the step is kept, the tenant is served.
	opened int
	// inherited is true if an earlier leader may have served this very onboarding.
	inherited bool
	// began is cleared once the tenant has been ACTIVE, and for one found served.
	began time.Time
}

func (t *tenant) served() bool { return t.step.kept() && t.opened > 0 }

// enter moves a tenant to a step and drops what belonged to the one before.
func (m *Machine) enter(t *tenant, next step) {
	m.admitted += count(next.admitted()) - count(t.step.admitted())
	m.stop(t.deadline)
	t.step, t.confirmation, t.approved = next, unconfirmed, false
	if !next.kept() {
		m.stop(t.periodic)
	}
	if next < stepRemoving || next == stepRemoved {
		m.stop(t.timeout)
	}
	m.reviewAll(t)
}

// requireConfirmation asks for a live lookup before the tenant's next step.
func (m *Machine) requireConfirmation(t *tenant) {
	t.confirmation = confirmationWanted
	m.touch(t)
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
