package lifecycle

import (
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// tenant is all that is known under one name.
type tenant struct {
	name string
	// uid is the namespace that the record is about; empty unless admitted or removed.
	uid UID
	// labels stay as they were while it is unselected, so that a dropped label
	// changes no profile.
	labels map[string]string
	source Source
	// life grows when running tasks become outdated, which voids their results.
	life uint64

	state state
	// deadline ends the state, if a time does.
	deadline *timers.Timer
	// given matters in the serving states, withdrawal in the later ones, and loss
	// while the tenant is kept.
	given      given
	withdrawal withdrawal
	loss       loss

	confirmation confirmation
	progress     delivery.Progress
	tasks        [TaskCondition + 1]task
	provisioning
	conditionState
	resyncState
	status
	// touched is true while it is in Machine.touched.
	touched bool
}

// given says whether components have been given a tenant.
type given uint8

const (
	notGiven given = iota
	// maybeGiven is a tenant that an earlier leader worked on. What the components know will tell.
	maybeGiven
	givenOut
)

func (t *tenant) served() bool { return t.in(serving) && t.given == givenOut }

// deleted reports whether the tenant's namespace is Terminating or gone. That
// cannot be undone, so its removal needs no grace, brake or delay.
func (m *Machine) deleted(t *tenant) bool {
	ns := m.namespaces[t.name]
	return ns.UID == "" || ns.UID != t.uid || ns.Terminating
}

// target is what the streams should have of a tenant.
func (m *Machine) target(t *tenant) delivery.Target {
	target := delivery.Target{
		UID: t.uid, Labels: t.labels, Awaited: t.awaited(),
		Frozen: t.loss.kind == lossRemoval || t.loss.kind == lossSuspension,
	}
	if !m.deleted(t) {
		target.Bound = t.bound
	}
	switch {
	case t.served():
		target.Action = delivery.Serve
	case t.state == stateRevoking || t.state == stateRemoved:
		target.Action = delivery.Revoked
	case t.withdrawal.step == noWithdrawal || t.withdrawal.step == inherited || t.withdrawal.step == announcing:
		target.Action = delivery.Keep
	case t.awaitsLetGo():
		target.Action = delivery.Withdraw
	default:
		target.Action = delivery.Withdrawn
	}
	return target
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
