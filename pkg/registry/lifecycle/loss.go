package lifecycle

import (
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// loss is what a kept tenant is about to lose. Nothing has been taken yet: it can
// still be undone, and the brake can hold it.
type loss struct {
	kind  lossKind
	step  lossStep
	timer *timers.Timer
}

// lossKind is written in the condition, so these words must not change.
type lossKind string

const (
	noLoss         lossKind = ""
	lossRemoval    lossKind = "removal"
	lossSuspension lossKind = "suspension"
	// lossDeletions is of objects that the config no longer wants.
	lossDeletions lossKind = "deletions"
)

type lossStep uint8

// From lossDue on, it goes ahead.
const (
	lossWaiting lossStep = iota
	lossHeld
	lossDue
	lossApproved
)

var heldCodes = map[lossKind]Code{lossRemoval: CodeRemovalHeld, lossSuspension: CodeSuspensionHeld, lossDeletions: CodeDeletionsHeld}

// held returns the kind of loss that awaits approval, if one does.
func (t *tenant) held() lossKind {
	if t.loss.step == lossHeld {
		return t.loss.kind
	}
	return noLoss
}

// updateLoss follows the gravest thing that the labels or the config ask for.
func (m *Machine) updateLoss(t *tenant) {
	kind := noLoss
	switch ns := m.namespaces[t.name]; {
	case !t.in(kept):
	case !ns.Selected:
		kind = lossRemoval
	case ns.Suspended && t.in(serving):
		kind = lossSuspension
	case len(t.surplus) > 0 || (!t.surplusKnown && t.held() == lossDeletions):
		kind = lossDeletions
	}
	if kind != t.loss.kind {
		m.startLoss(t, kind)
		t.tasks[TaskLookup].reset()
		if kind == lossRemoval {
			m.notify(t, Notice{Kind: NoticeUnselected})
		}
	}
	if m.config.TrackOnly && kind == lossRemoval && t.holdable() {
		m.hold(t, "the removal strategy is track-only")
	}
}

func (m *Machine) startLoss(t *tenant, kind lossKind) {
	t.loss.kind = kind
	m.stepLoss(t, lossWaiting)
	becomeDue := func() { m.stepLoss(t, lossDue) }
	switch kind {
	case lossRemoval:
		t.loss.timer = m.timers.After(m.config.Timing.RemovalGrace, becomeDue)
	case lossSuspension:
		becomeDue()
	case lossDeletions:
		t.loss.timer = m.timers.After(m.deletionDelay(t), becomeDue)
	case noLoss:
	}
}

// deletionDelay lets a label that slips cost nothing. A component that left the
// config cannot say that it has let go, so its access waits as long as a removal would.
func (m *Machine) deletionDelay(t *tenant) time.Duration {
	timing := m.config.Timing
	if slices.ContainsFunc(t.surplus, func(s Surplus) bool { return s.Access }) {
		return max(timing.RemovalGrace, timing.RemovalTimeout)
	}
	return timing.RemovalGrace
}

func (m *Machine) stepLoss(t *tenant, step lossStep) {
	t.loss.timer.Stop()
	t.loss.step, t.confirmation = step, unconfirmed
	m.touch(t)
}

// prunable names the surplus objects that may be deleted now.
func (m *Machine) prunable(t *tenant) []string {
	if t.loss.kind != lossDeletions || t.loss.step < lossDue || (!m.brake.informed && t.loss.step != lossApproved) {
		return nil
	}
	var objects []string
	for _, surplus := range t.surplus {
		objects = append(objects, surplus.Object)
	}
	return objects
}
