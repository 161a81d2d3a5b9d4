package lifecycle

import (
	"iter"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// maxNamed bounds the lists in a record, which must fit in a message.
const maxNamed = 10

// Phase is where a namespace is in its life.
type Phase string

// The phases.
const (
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
	PartRegistering PartState = "registering"
	PartActive      PartState = "active"
	PartFailed      PartState = "failed"
)

// Record is a copy of one tenant's state, for operators. record.proto explains its fields.
type Record struct {
	Name string
	UID  UID
	// Labels is shared and never modified.
	Labels                 map[string]string
	Source                 Source
	Phase                  Phase
	Code                   Code
	Reason, Fix, LastError string
	Profile                string
	Generation             int64
	UpdatedAt              time.Time
	Parts                  []Part
	RemovalHeld            bool
	PendingDeletions       []string
	Warnings               []Warning
}

// Part is one piece of the work for a tenant.
type Part struct {
	Name           string
	State          PartState
	Code           Code
	LastError, Fix string
	UpdatedAt      time.Time
	WaitingFor     []string
}

// Filter selects records. An empty field matches all.
type Filter struct {
	Phase  Phase
	Source Source
}

// Record returns the record of a name, if it has one.
func (m *Machine) Record(name string) (Record, bool) {
	t := m.tenants[name]
	if t == nil || t.state == stateNone {
		return Record{}, false
	}
	return m.record(t), true
}

// Records yields, sorted, the matching records whose names sort after the given one.
func (m *Machine) Records(after string, filter Filter) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, t := range m.recordsAfter(after) {
			matches := (filter.Phase == "" || filter.Phase == phaseOf[t.state]) && (filter.Source == "" || filter.Source == t.source)
			if matches && !yield(m.record(t)) {
				return
			}
		}
	}
}

func (m *Machine) record(t *tenant) Record {
	record := Record{
		Name: t.name, UID: t.uid, Labels: t.labels, Source: t.source, Phase: phaseOf[t.state], Profile: t.profileName,
		Code: t.shown.code, Reason: t.shown.text, Fix: t.shown.fix, LastError: t.firstFailure().lastError,
		Generation: t.generation, UpdatedAt: t.updatedAt, RemovalHeld: t.held() != noLoss,
	}
	if ns := m.namespaces[t.name]; ns.UID == t.uid || t.state == stateWaiting {
		record.UID, record.Labels = ns.UID, ns.Labels
	}
	if delivery.Oversized(record.Labels) {
		record.Labels = nil
	}
	for _, surplus := range t.surplus[:min(len(t.surplus), maxNamed)] {
		record.PendingDeletions = append(record.PendingDeletions, surplus.Object)
	}
	for _, w := range t.warnings[:min(len(t.warnings), maxNamed)] {
		w.Message, w.Fix = sendable(w.Message), sendable(w.Fix)
		record.Warnings = append(record.Warnings, w)
	}
	add := func(name string, p partStatus, waitingFor []string) {
		if p.state != "" {
			record.Parts = append(record.Parts, Part{name, p.state, p.code, p.lastError, p.fix, p.updatedAt, waitingFor})
		}
	}
	add(PartAccess, t.access, nil)
	add(PartProfile, t.profile, nil)
	for _, p := range t.subscribers {
		if p.code == CodeNoInstance {
			add(p.name, p, []string{p.component.Name})
		} else {
			add(p.name, p, m.streams.Waiting(t.name, p.name, !t.in(serving), min(p.waiting, maxNamed)))
		}
	}
	return record
}
