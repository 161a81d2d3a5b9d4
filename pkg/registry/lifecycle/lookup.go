package lifecycle

import (
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// confirmation is the progress of the live lookup that must precede a destructive step.
type confirmation uint8

const (
	unconfirmed confirmation = iota
	// confirming means that the running lookup began after the need arose.
	confirming
	confirmed
)

// Lookup asks for one Namespace from the API server itself, not from a cache.
type Lookup struct {
	Name       string
	lastStream delivery.StreamID
}

// lossConfirmable reports whether only a lookup stands before a removal or a suspension.
func (t *tenant) lossConfirmable() bool {
	return t.loss.step >= lossDue && t.loss.kind != lossDeletions
}

func (t *tenant) needsConfirmation() bool {
	if objects := t.tasks[TaskObjects]; t.state == stateRevoking {
		// Each attempt at revoking gets a fresh one.
		return t.confirmation != confirmed && !objects.running && !objects.retry.Pending()
	}
	return t.lossConfirmable() || t.withdrawal.step == inherited
}

func (m *Machine) lookupDue(t *tenant) Priority {
	switch {
	case t.needsConfirmation():
		return t.tasks[TaskLookup].priority(Removal)
	case t.progress.Unverified:
		return Background
	default:
		return notDue
	}
}

// BeginLookup starts a TaskLookup. If it returns true, FinishLookup must follow.
func (m *Machine) BeginLookup(name string) (Lookup, bool) {
	t, ok := m.begin(name, TaskLookup, m.lookupDue)
	if ok && t.needsConfirmation() {
		t.confirmation = confirming
	}
	return Lookup{Name: name, lastStream: m.streams.LastStream()}, ok
}

// FinishLookup reports the live Namespace, which has no UID if it does not
// exist. The answer only permits or forbids a step: it is not an observation,
// since it may be ahead of those still to come.
func (m *Machine) FinishLookup(now time.Time, lookup Lookup, live Namespace, err error) {
	m.timers.Now = now
	defer m.settle()

	t := m.tenants[lookup.Name]
	asked := t.confirmation == confirming
	if asked {
		t.confirmation = unconfirmed
	}
	var wanted UID
	if live.wanted() {
		wanted = live.UID
	}
	// An answer that disagrees means that the watch is behind, so the next one waits.
	agrees := false
	if err == nil {
		m.streams.Verify(t.name, wanted, lookup.lastStream)
		agrees = (asked && m.confirm(t, live)) || (!asked && wanted == "")
	}
	m.finish(t, TaskLookup, !agrees)
}

// confirm takes the step that waited for a lookup, if the live Namespace allows it.
func (m *Machine) confirm(t *tenant, live Namespace) bool {
	suspended := live.wanted() && live.UID == t.uid && live.Suspended
	switch due := t.lossConfirmable(); {
	case due && t.loss.kind == lossRemoval && live.wanted():
		m.startLoss(t, lossRemoval)
		return false
	case due && t.loss.kind == lossRemoval:
		m.countGone(t)
		m.beginRemoval(t)
	case due && suspended:
		m.countGone(t)
		m.beginSuspension(t)
	case due || (live.wanted() && (!suspended || t.in(leaving))):
		return false
	case t.state == stateRevoking:
		t.confirmation = confirmed
	case t.withdrawal.step == inherited:
		m.beginWithdrawal(t)
	}
	return true
}
