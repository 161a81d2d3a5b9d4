package lifecycle

import (
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// withdrawal is the progress of taking a tenant from the components, for a
// removal or a suspension.
type withdrawal struct {
	step    withdrawalStep
	timeout *timers.Timer
}

type withdrawalStep uint8

const (
	noWithdrawal withdrawalStep = iota
	// inherited was found in the cluster, and waits for a live lookup.
	inherited
	// announcing writes the condition first. It then never claims a tenant that we
	// took away, and the next leader goes on instead of adding it again.
	announcing
	underWay
	// timedOut waits for no instance any more.
	timedOut
)

func (t *tenant) awaitsLetGo() bool {
	return t.state == stateSuspending || t.state == stateWithdrawing
}

func (t *tenant) endWithdrawal() {
	t.withdrawal.timeout.Stop()
	t.withdrawal = withdrawal{}
}

func (m *Machine) beginSuspension(t *tenant) {
	m.move(t, onSuspend)
	m.beginWithdrawal(t)
}

func (m *Machine) beginRemoval(t *tenant) {
	m.move(t, onRemove)
	t.life++
	t.provisioning = provisioning{bound: t.bound}
	t.nextResync.Stop()
	m.beginWithdrawal(t)
}

// resumeRemoval takes on a name that has objects or a removal of ours, but no tenant.
func (m *Machine) resumeRemoval(t *tenant, objects Objects) {
	if t.state == stateNone {
		t.source = m.sourceOf(t.name, SourceBackfill)
	}
	ns := m.namespaces[t.name]
	m.move(t, onObjectsFound)
	t.uid, t.labels, t.bound, t.withdrawal.step = ns.UID, ns.Labels, objects.Bound, inherited
}

func (m *Machine) beginWithdrawal(t *tenant) {
	if t.state == stateWithdrawing {
		m.notify(t, Notice{Kind: NoticeDeregistering})
	}
	t.endWithdrawal()
	t.withdrawal.step = announcing
	t.withdrawal.timeout = m.timers.After(m.config.Timing.RemovalTimeout, func() {
		if t.awaitsLetGo() {
			detail := strings.Join(t.progress.Outstanding, ", ")
			if failure := t.firstFailure(); failure.name != "" {
				detail += "; " + failure.name + " failed: " + failure.lastError
			}
			m.notify(t, Notice{Kind: NoticeRemovalTimeout, Code: t.shown.code, Detail: detail})
		}
		t.withdrawal.step = timedOut
		m.touch(t)
	})
}

// advanceWithdrawal takes the next step that is due, and reports whether there was one.
func (m *Machine) advanceWithdrawal(t *tenant) bool {
	step := t.withdrawal.step
	letGo := step == timedOut || (step == underWay && len(t.progress.Outstanding) == 0)
	// An instance that has the tenant, and that we had not heard of, has turned up in time.
	latecomerFound := step == underWay && t.progress.AwaitsLetGo && !t.tasks[TaskObjects].running
	switch {
	case step == inherited && m.deleted(t):
		m.beginWithdrawal(t)
	case step == announcing && (m.deleted(t) || t.announced()):
		t.withdrawal.step = underWay
	case t.state == stateSuspending && letGo:
		m.move(t, onSuspended)
		m.notify(t, Notice{Kind: NoticeSuspended})
	case t.state == stateWithdrawing && letGo:
		m.move(t, onLetGo)
		t.deadline = m.timers.After(m.config.Timing.RevokeDelay, func() { m.beginRevoking(t) })
	case (t.state == stateDraining || t.state == stateRevoking) && latecomerFound:
		m.move(t, onLatecomerFound)
	case t.state == stateDraining && m.deleted(t):
		m.beginRevoking(t)
	default:
		return false
	}
	return true
}

func (m *Machine) beginRevoking(t *tenant) {
	m.move(t, onDrained)
	t.tasks[TaskObjects].reset()
}

func (m *Machine) completeRemoval(t *tenant) {
	m.move(t, onRevoked)
	m.notify(t, Notice{Kind: NoticeRemoved})
	t.provisioning = provisioning{}
	t.endWithdrawal()
	if m.static[t.name] {
		m.retire(t)
	} else {
		t.deadline = m.timers.After(RemovedRetention, func() { m.retire(t) })
	}
}
