package lifecycle

import (
	"fmt"
	"slices"
)

// state is where a name is in its life, in finer grain than Phase.
type state string

const (
	// stateNone has no record: a stream has the name, or it bears our condition.
	stateNone state = ""
	// stateWaiting is static and absent, or beyond capacity.
	stateWaiting     state = "waiting"
	stateRegistering state = "registering"
	stateActive      state = "active"
	stateFailed      state = "failed"
	// stateSuspending and stateWithdrawing take the tenant from the components.
	stateSuspending  state = "suspending"
	stateSuspended   state = "suspended"
	stateWithdrawing state = "withdrawing"
	// stateDraining gives components time to finish before their access ends.
	stateDraining state = "draining"
	stateRevoking state = "revoking"
	stateRemoved  state = "removed"
)

var phaseOf = map[state]Phase{
	stateWaiting:     PhaseDiscovered,
	stateRegistering: PhaseRegistering,
	stateActive:      PhaseActive,
	stateFailed:      PhaseFailed,
	stateSuspending:  PhaseDeregistering,
	stateSuspended:   PhaseSuspended,
	stateWithdrawing: PhaseDeregistering,
	stateDraining:    PhaseDeregistering,
	stateRevoking:    PhaseDeregistering,
	stateRemoved:     PhaseRemoved,
}

type states []state

var (
	// serving states offer the tenant to components, once it is provisioned.
	serving    = states{stateRegistering, stateActive, stateFailed}
	suspension = states{stateSuspending, stateSuspended}
	// kept states keep the tenant's objects as they should be.
	kept    = slices.Concat(serving, suspension)
	leaving = states{stateWithdrawing, stateDraining, stateRevoking}
	// admitted states count against capacity, and outside ones do not.
	admitted = slices.Concat(kept, leaving)
	outside  = states{stateNone, stateWaiting, stateRemoved}
)

// event is why a tenant changes state.
type event string

const (
	onBlocked        event = "absent, or no capacity"
	onSelected       event = "selected"
	onRecreated      event = "recreated"
	onAcknowledged   event = "acknowledged"
	onFailure        event = "failure"
	onFailureGone    event = "failure gone"
	onSuspend        event = "suspension confirmed"
	onSuspended      event = "let go for suspension"
	onResume         event = "resumed"
	onRemove         event = "removal confirmed"
	onObjectsFound   event = "objects found"
	onLetGo          event = "let go for removal"
	onLatecomerFound event = "latecomer found"
	onDrained        event = "revoke delay over"
	onRevoked        event = "revoked"
	onForgotten      event = "forgotten"
)

// transitions is every step of a tenant's life. A test compares the diagram in
// docs/architecture.md with it.
var transitions = map[event]struct {
	from states
	to   state
}{
	onBlocked:        {states{stateNone, stateRemoved}, stateWaiting},
	onSelected:       {slices.Concat(outside, leaving), stateRegistering},
	onRecreated:      {kept, stateRegistering},
	onAcknowledged:   {states{stateRegistering, stateFailed}, stateActive},
	onFailure:        {states{stateRegistering, stateActive}, stateFailed},
	onFailureGone:    {states{stateFailed}, stateRegistering},
	onSuspend:        {serving, stateSuspending},
	onSuspended:      {states{stateSuspending}, stateSuspended},
	onResume:         {suspension, stateRegistering},
	onRemove:         {kept, stateWithdrawing},
	onObjectsFound:   {outside, stateWithdrawing},
	onLetGo:          {states{stateWithdrawing}, stateDraining},
	onLatecomerFound: {states{stateDraining, stateRevoking}, stateWithdrawing},
	onDrained:        {states{stateDraining}, stateRevoking},
	onRevoked:        {states{stateRevoking}, stateRemoved},
	onForgotten:      {states{stateWaiting, stateRemoved}, stateNone},
}

func (t *tenant) in(group states) bool { return slices.Contains(group, t.state) }

// move is the only place that changes a tenant's state. A step that the table
// lacks is a bug, and going on could take a tenant away, so it panics.
func (m *Machine) move(t *tenant, on event) {
	step := transitions[on]
	if !t.in(step.from) {
		panic(fmt.Sprintf("lifecycle: impossible step for namespace %q: %q in state %q; it is allowed only in %q", t.name, on, t.state, step.from))
	}
	if at, listed := m.position(t.name); !listed {
		m.records = slices.Insert(m.records, at, t)
	} else if step.to == stateNone {
		m.records = slices.Delete(m.records, at, at+1)
	}
	m.admitted += count(slices.Contains(admitted, step.to)) - count(t.in(admitted))
	if !t.in(serving) || !slices.Contains(serving, step.to) {
		t.deadline.Stop()
		t.confirmation = unconfirmed
	}
	t.state = step.to
	m.touch(t)
}
