package lifecycle

import (
	"strings"
	"time"
)

// ConditionReason is the reason of the Namespace condition.
type ConditionReason string

// The condition is True with ReasonActive and False with the others.
const (
	ReasonActive      ConditionReason = "Active"
	ReasonRegistering ConditionReason = "Registering"
	ReasonFailed      ConditionReason = "Failed"
	ReasonRemoving    ConditionReason = "Removing"
)

// Condition is the registry's condition on a Namespace. The zero value stands
// for none.
type Condition struct {
	Reason  ConditionReason
	Message string
	// Since is when the condition last turned True or False.
	Since time.Time
}

// The start of a condition's message is stored state: the next leader reads
// it, so every later release must recognise these.
const (
	markServed    = "Served"
	markNotServed = "Not served"
	markHeld      = "Served, removal held"
)

// Served reports whether the condition says that components are given the namespace.
func (c Condition) Served() bool { return c.saysServed() || c.Reason == ReasonActive }

func (c Condition) saysServed() bool    { return strings.HasPrefix(c.Message, markServed) }
func (c Condition) saysNotServed() bool { return strings.HasPrefix(c.Message, markNotServed) }
func (c Condition) saysHeld() bool      { return strings.HasPrefix(c.Message, markHeld) }

func (c Condition) same(other Condition) bool {
	return c.Reason == other.Reason && c.Message == other.Message
}
