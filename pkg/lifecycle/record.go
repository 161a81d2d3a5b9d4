package lifecycle

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// maxNamed bounds the lists in a record, which must fit in a message.
const maxNamed = 10

// Phase is where a namespace is in its life.
type Phase string

// The phases.
const (
	noPhase            Phase = ""
	PhaseDiscovered    Phase = "discovered"
	PhaseRegistering   Phase = "registering"
	PhaseActive        Phase = "active"
	PhaseFailed        Phase = "failed"
	PhaseSuspended     Phase = "suspended"
	PhaseDeregistering Phase = "deregistering"
	PhaseRemoved       Phase = "removed"
)

// Phases returns every phase, in the order of a namespace's life.
func Phases() []Phase {
	return []Phase{PhaseDiscovered, PhaseRegistering, PhaseActive, PhaseFailed, PhaseSuspended, PhaseDeregistering, PhaseRemoved}
}

// Source is how a namespace came to be selected.
type Source string

// The sources.
const (
	SourceEnv      Source = "env"
	SourceBackfill Source = "backfill"
	SourceWatcher  Source = "watcher"
)

// PartState is how far a part has come.
type PartState string

// The states of a part.
const (
	partHidden      PartState = ""
	PartRegistering PartState = "registering"
	PartActive      PartState = "active"
	PartFailed      PartState = "failed"
)

// Record is a copy of one tenant's state, for operators.
type Record struct {
	Name string
	UID  UID
	// Labels is shared and never modified.
	Labels map[string]string
	Source Source
	Phase  Phase
	// Reason is one sentence on what is wrong or pending.
	Reason      string
	LastError   string
	Generation  int64
	UpdatedAt   time.Time
	Parts       []Part
	RemovalHeld bool
	Profile     string
}

// Part is one piece of the work for a tenant.
type Part struct {
	Name       string
	State      PartState
	LastError  string
	UpdatedAt  time.Time
	WaitingFor []string
}

// Filter selects records. An empty field matches all.
type Filter struct {
	Phase  Phase
	Source Source
}

// Record returns the record of a name, if it has one.
func (m *Machine) Record(name string) (Record, bool) {
	t := m.tenants[name]
	if t == nil || t.phase == noPhase {
		return Record{}, false
	}
	return m.record(t), true
}

// Records yields, sorted, the matching records whose names sort after the given one.
func (m *Machine) Records(after string, filter Filter) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, t := range m.sortedAfter(after) {
			matches := (filter.Phase == noPhase || filter.Phase == t.phase) && (filter.Source == "" || filter.Source == t.source)
			if t.phase != noPhase && matches && !yield(m.record(t)) {
				return
			}
		}
	}
}

func (m *Machine) record(t *tenant) Record {
	record := Record{
		Name: t.name, UID: t.uid, Labels: sendable(t.labels), Source: t.source, Phase: t.phase,
		Generation: t.generation, UpdatedAt: t.updatedAt, RemovalHeld: t.step == stepHeld,
	}
	if t.step == stepWaiting {
		ns := m.namespaces[t.name]
		record.UID, record.Labels = ns.UID, sendable(ns.Labels)
	}
	add := func(name string, status partStatus, waitingFor []string) {
		if status.state != partHidden {
			record.Parts = append(record.Parts, Part{
				Name: name, State: status.state, LastError: status.lastError, UpdatedAt: status.updatedAt, WaitingFor: waitingFor,
			})
		}
	}
	add(PartAccess, t.access, nil)
	add(PartProfile, t.profile, nil)
	for _, p := range m.parts {
		tally := t.tally(p)
		add(p.name, tally.partStatus, tally.waitingFor(t))
	}
	failedPart, failure := m.firstFailure(t)
	record.Reason, record.LastError = m.reason(t, failedPart), failure.lastError
	return record
}

func (tally *tally) waitingFor(t *tenant) []string {
	if len(tally.part.feeds) == 0 {
		return []string{tally.part.component.Name}
	}
	var instances []string
	for _, f := range tally.part.feeds {
		if len(instances) == min(tally.waiting, maxNamed) {
			break
		}
		var is standing
		if h := f.holdings[t]; h != nil {
			is = h.standing
		}
		if !is.failed && ((t.step.kept() && !is.serving) || (!t.step.kept() && is.holds)) {
			instances = append(instances, f.stream.hello.Instance)
		}
	}
	slices.Sort(instances)
	return instances
}

func (m *Machine) reason(t *tenant, failedPart string) string {
	timing := m.config.Timing
	switch t.step {
	case stepWaiting:
		return m.whyWaiting(t)
	case stepSelected:
		return m.whyNotComplete(t, failedPart)
	case stepGrace:
		if t.confirmation != unconfirmed {
			return "no longer selected; removal starts once the API server confirms that"
		}
		return fmt.Sprintf("no longer selected; removal starts after a grace of %s unless it is selected again", timing.RemovalGrace)
	case stepHeld:
		return "no longer selected, but still served: its removal is held until it is selected again or approved"
	case stepResuming:
		return "not selected; its removal resumes once the API server confirms that"
	case stepRemoving:
		if waiting := m.notLetGo(t); len(waiting) > 0 {
			return fmt.Sprintf("waiting at most %s for these to let go: %s", timing.RemovalTimeout, enumerate(waiting))
		}
		return "removal is starting"
	case stepDraining:
		return fmt.Sprintf("taken from the components; its access is revoked after a delay of %s", timing.RevokeDelay)
	case stepRevoking:
		return "its objects are being deleted"
	case stepRemoved:
		if t.doomed {
			return "the namespace was deleted"
		}
		return "it is no longer selected, and its objects were deleted"
	case stepUnlisted:
	}
	return ""
}

func (m *Machine) whyWaiting(t *tenant) string {
	switch ns := m.namespaces[t.name]; {
	case ns.UID == "":
		return "it is in the static list but does not exist; create it with: kubectl create namespace " + t.name
	case ns.Terminating:
		return "it is in the static list but is being deleted"
	default:
		return fmt.Sprintf("the limit of %d namespaces is reached; it is onboarded when another is removed", m.config.Capacity)
	}
}

func (m *Machine) whyNotComplete(t *tenant, failedPart string) string {
	switch {
	case failedPart != "":
		return failedPart + " has failed, and is retried until it succeeds"
	case t.phase == PhaseActive && oversized(t.labels):
		return fmt.Sprintf("its labels are left out, here and for components, because they exceed %d KiB", maxLabelBytes>>10)
	case t.phase == PhaseActive:
		return ""
	case !t.provisioned() || !m.requiredBound(t):
		return "waiting for provisioning"
	}
	var waiting []string
	for _, p := range m.parts {
		if p.component.missing() {
			waiting = append(waiting, p.name+" (no instance is connected)")
		} else if t.tally(p).state == PartRegistering {
			waiting = append(waiting, p.name)
		}
	}
	return "waiting for " + enumerate(waiting)
}

func enumerate(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
