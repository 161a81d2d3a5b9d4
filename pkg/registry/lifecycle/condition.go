package lifecycle

import (
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// This file alone writes and parses format 1 of the condition. The reason and the
// start of the message are stored state, so every release must recognise them:
//
//	(Served | Not served) [, <lossKind> held] (: | " by") prose
const (
	markServed     = "Served"
	markNotServed  = "Not served"
	saysSuspending = ": being suspended."
)

// ConditionReason is the reason of the Namespace condition.
type ConditionReason string

// The condition is True with ReasonActive and False with the others.
const (
	ReasonActive      ConditionReason = "Active"
	ReasonRegistering ConditionReason = "Registering"
	ReasonFailed      ConditionReason = "Failed"
	ReasonSuspended   ConditionReason = "Suspended"
	ReasonRemoving    ConditionReason = "Removing"
)

// Condition is the registry's condition on a Namespace. The zero value stands for none.
type Condition struct {
	Reason  ConditionReason
	Message string
	// Since is when the condition last turned True or False.
	Since time.Time
}

var heldAdvice = map[lossKind]string{
	lossRemoval:    ": select the namespace again, or approve its removal.",
	lossSuspension: ": drop the label that suspends it, or approve its suspension.",
	lossDeletions:  ": restore its config or labels, or approve the deletions.",
}

func heldMark(kind lossKind) string { return ", " + string(kind) + " held" }

// condition says where a tenant is.
func (t *tenant) condition() Condition {
	mark := markNotServed
	if t.served() {
		mark = markServed
	}
	if t.held() != noLoss {
		mark += heldMark(t.held())
	}
	switch {
	case t.state == stateActive && t.held() != noLoss:
		return Condition{Reason: ReasonActive, Message: mark + heldAdvice[t.held()]}
	case t.state == stateActive:
		return Condition{Reason: ReasonActive, Message: mark + " by every required component."}
	case t.state == stateFailed:
		failure := t.firstFailure()
		return Condition{Reason: ReasonFailed, Message: mark + ": " + failure.name + " failed: " + text.Line(failure.lastError, MaxErrorBytes)}
	case t.state == stateRegistering:
		return Condition{Reason: ReasonRegistering, Message: mark + ": registration is not complete."}
	case t.state == stateSuspending:
		return Condition{Reason: ReasonSuspended, Message: mark + saysSuspending}
	case t.state == stateSuspended:
		return Condition{Reason: ReasonSuspended, Message: mark + ": suspended by its label."}
	case t.in(leaving):
		return Condition{Reason: ReasonRemoving, Message: mark + ": being taken from the components."}
	default:
		return Condition{}
	}
}

// Served reports whether the condition says that components are given the namespace.
func (c Condition) Served() bool {
	return c.Reason == ReasonActive || strings.HasPrefix(c.Message, markServed)
}

func (c Condition) notServed() bool  { return strings.HasPrefix(c.Message, markNotServed) }
func (c Condition) suspending() bool { return strings.HasSuffix(c.Message, saysSuspending) }

func (c Condition) held() lossKind {
	for kind := range heldAdvice {
		if strings.HasPrefix(c.Message, markServed+heldMark(kind)) || strings.HasPrefix(c.Message, markNotServed+heldMark(kind)) {
			return kind
		}
	}
	return noLoss
}

func (c Condition) same(other Condition) bool {
	return c.Reason == other.Reason && c.Message == other.Message
}
