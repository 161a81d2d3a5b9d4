package lifecycle

import (
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// Effects is what the owner of a Machine must do next.
type Effects struct {
	Tasks []Task
	delivery.Signals
	// Changed lists the names whose record changed or went away.
	Changed []string
	Notices []Notice
}

// Task asks for a call to the Begin method of its kind. A task may be asked for
// twice; Begin then declines the second.
type Task struct {
	Kind     TaskKind
	Name     string
	Priority Priority
}

// Priority says how soon work is wanted.
type Priority uint8

// The priorities, from the lowest.
const (
	notDue Priority = iota
	// Background is for routine work, which seldom writes.
	Background
	// Retry is for work that failed before, and may well be slow again.
	Retry
	// Deferrable is for good news, which may wait while tenants are provisioned.
	Deferrable
	// Removal is for the first try at confirming a removal, and at revoking access.
	Removal
	// Urgent is for other first tries.
	Urgent
)

// TaskKind is a kind of work against the cluster.
type TaskKind int

// The kinds of Task.
const (
	TaskObjects TaskKind = iota
	TaskLookup
	TaskCondition
)

// Notice is something that happened to a tenant, for logs, metrics and Events.
type Notice struct {
	Kind NoticeKind
	Name string
	UID  UID
	// Part is set if the notice is about one part.
	Part string
	// Code is set on a failure, a warning and a hold.
	Code Code
	// Object and Manager are as in the Warning of a NoticeWarning.
	Object, Manager string
	// Detail is an error or an explanation. It may contain a client's text.
	Detail string
	// Took is set on the NoticeActive that ends an onboarding.
	Took time.Duration
}

// NoticeKind is what happened, in the words of its log line.
type NoticeKind string

// The kinds of Notice.
const (
	NoticeDiscovered     NoticeKind = "discovered"
	NoticeRegistering    NoticeKind = "registration started"
	NoticePartAttempted  NoticeKind = "part attempted"
	NoticePartSucceeded  NoticeKind = "part succeeded"
	NoticePartFailed     NoticeKind = "part failed"
	NoticeActive         NoticeKind = "active"
	NoticeFailed         NoticeKind = "failed"
	NoticeRecovered      NoticeKind = "recovered"
	NoticeRepaired       NoticeKind = "repaired"
	NoticeUnselected     NoticeKind = "no longer selected"
	NoticeHeld           NoticeKind = "removal held"
	NoticeDeregistering  NoticeKind = "deregistering"
	NoticeRemovalTimeout NoticeKind = "removal timed out"
	NoticeRemoved        NoticeKind = "removed"
	NoticeSuspended      NoticeKind = "suspended"
	NoticeResumed        NoticeKind = "resumed"
	NoticeWarning        NoticeKind = "warning"
	NoticePruned         NoticeKind = "deleted what the config no longer wants"
	NoticeKept           NoticeKind = "kept what may hold data"
	NoticeResyncStarted  NoticeKind = "resync started"
	NoticeResyncFinished NoticeKind = "resync finished"
)

// Drain returns the effects accumulated since the last call.
func (m *Machine) Drain() Effects {
	m.settle()
	effects := m.effects
	effects.Signals = m.streams.Drain()
	m.effects = Effects{}
	return effects
}

func (m *Machine) notify(t *tenant, notice Notice) {
	notice.Name, notice.UID = t.name, t.uid
	m.effects.Notices = append(m.effects.Notices, notice)
}

// notifyOf gives notice of what happened to some objects, if there are any.
func (m *Machine) notifyOf(t *tenant, kind NoticeKind, objects []string) {
	if len(objects) > 0 {
		m.notify(t, Notice{Kind: kind, Detail: strings.Join(objects, ", ")})
	}
}
