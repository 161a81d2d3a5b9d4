package lifecycle

import (
	"cmp"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

const (
	// registeringDelay spares a quick onboarding a second condition write.
	registeringDelay = 2 * time.Second
	// So many rewrites of one condition, each within contestWindow of the last, mean
	// another writer. A lagging watch alone can cause one or two.
	contestedAfter = 3
	contestWindow  = time.Minute
)

// conditionState is what we believe the Namespace's condition to be.
type conditionState struct {
	stored Condition
	// storedUnknown is true after a failed write, which may yet have landed.
	storedUnknown bool
	// quiet spares the Registering condition while it is pending.
	quiet *timers.Timer
	// written is our last write. contest is set once it had to be made again.
	written Condition
	contest *contest
	// running is the write under way, if any.
	running *runningWrite
	// otherManager is who else last wrote the status. Our own write erases that from the Namespace.
	otherManager string
}

// runningWrite notes whether the watch showed a write, and then a change to it,
// before the write itself returned.
type runningWrite struct {
	condition   Condition
	overwritten bool
}

// contest is a run of rewrites of one condition.
type contest struct {
	rewrites     int
	backoff, end *timers.Timer
	warning      Warning
}

// ConditionWrite asks for a Namespace's condition to be set, or removed if it
// is the zero value.
type ConditionWrite struct {
	Name      string
	UID       UID
	Condition Condition
}

// observeCondition believes the watch only when it reports a change: until our
// own write comes back, it repeats what was there before.
func (t *tenant) observeCondition(before, after Namespace) {
	if before.UID != after.UID {
		t.conditionState = conditionState{stored: after.Condition}
	} else if !before.Condition.same(after.Condition) {
		t.stored = after.Condition
		t.otherManager = cmp.Or(after.OtherManager, t.otherManager)
		if t.running != nil && before.Condition.same(t.running.condition) {
			t.running.overwritten = true
		}
	}
}

// Relisted reports that every Namespace was just listed afresh. If the cluster
// was restored from a backup, our last writes are gone and no event will say so.
func (m *Machine) Relisted(now time.Time) {
	m.timers.Now = now
	defer m.settle()
	for _, t := range m.records {
		m.believeWatch(t)
	}
}

func (m *Machine) believeWatch(t *tenant) {
	if seen := m.namespaces[t.name].Condition; !t.tasks[TaskCondition].running && !seen.same(t.stored) {
		t.stored = seen
		m.touch(t)
	}
}

func (m *Machine) keepQuiet(t *tenant, d time.Duration) {
	t.quiet.Stop()
	t.quiet = m.touchAfter(t, d)
}

// announced reports whether the condition tells of a withdrawal, or cannot be made to.
func (t *tenant) announced() bool {
	task := t.tasks[TaskCondition]
	return task.failures > 0 || (t.stored.Reason == t.condition().Reason && !t.storedUnknown && !task.running)
}

// wantedCondition is the condition that the live Namespace should have.
func (t *tenant) wantedCondition(live UID) Condition {
	stored := t.stored.Reason
	// What is stored may stay a while if it misleads neither a reader nor the next leader.
	mayStay := stored != ReasonActive && stored != ReasonRemoving && stored != ReasonSuspended
	switch {
	case live != t.uid:
		return Condition{}
	case t.state == stateWithdrawing && t.withdrawal.step == inherited:
		return t.stored
	case t.state == stateRegistering && t.quiet.Pending() && mayStay && t.stored.held() == t.held():
		return t.stored
	default:
		return t.condition()
	}
}

func (m *Machine) conditionDue(t *tenant) Priority {
	live, task := m.namespaces[t.name].UID, &t.tasks[TaskCondition]
	wanted := t.wantedCondition(live)
	contested := t.contest != nil && wanted.same(t.written)
	switch {
	case live == "" || (!t.storedUnknown && wanted.same(t.stored)) || (contested && t.contest.backoff.Pending()):
		return notDue
	case contested:
		return Retry
	case !t.in(serving):
		return task.priority(Removal)
	case (t.stored.Reason == "" || t.stored.Reason == ReasonRegistering) && t.loss.kind == noLoss && wanted.Reason != ReasonFailed:
		return task.priority(Deferrable)
	default:
		return task.priority(Urgent)
	}
}

// BeginCondition starts a TaskCondition. If it returns true, FinishCondition
// must follow.
func (m *Machine) BeginCondition(now time.Time, name string) (ConditionWrite, bool) {
	t, ok := m.begin(name, TaskCondition, m.conditionDue)
	if !ok {
		return ConditionWrite{}, false
	}
	live := m.namespaces[name].UID
	wanted := t.wantedCondition(live)
	switch {
	case wanted.Reason == "":
	case t.stored.Reason != "" && (wanted.Reason == ReasonActive) == (t.stored.Reason == ReasonActive):
		wanted.Since = t.stored.Since
	default:
		wanted.Since = now
	}
	t.running = &runningWrite{condition: wanted}
	return ConditionWrite{Name: name, UID: live, Condition: wanted}, true
}

// FinishCondition reports the outcome of a write.
func (m *Machine) FinishCondition(now time.Time, write ConditionWrite, err error) {
	m.timers.Now = now
	defer m.settle()

	t, current := m.tenants[write.Name], write.UID == m.namespaces[write.Name].UID
	m.finish(t, TaskCondition, current && err != nil)
	overwritten := t.running != nil && t.running.overwritten
	t.running = nil
	if !current {
		return
	}
	if t.storedUnknown = err != nil; t.storedUnknown {
		return
	}
	if write.Condition.Reason != "" && write.Condition.same(t.written) {
		m.countRewrite(t)
	} else if write.Condition.Reason == "" {
		t.contest = nil
	}
	if t.written = write.Condition; !overwritten {
		t.stored = write.Condition
	}
}

// countRewrite makes the next rewrite wait, so that only the first is immediate.
func (m *Machine) countRewrite(t *tenant) {
	if t.contest == nil || !t.contest.end.Pending() {
		t.contest = &contest{}
	}
	c := t.contest
	c.rewrites++
	c.end.Stop()
	c.backoff, c.end = m.touchAfter(t, m.timers.Backoff(c.rewrites)), m.touchAfter(t, contestWindow)
	if c.rewrites == contestedAfter {
		manager := t.otherManager
		c.warning = Warning{
			Code: CodeContested, Object: "Namespace " + t.name, Manager: manager,
			Message: sendable("the condition of Namespace " + t.name + " keeps being changed by " + cmp.Or(manager, "another writer") + ", so its repairs back off"),
			Fix:     "have that writer keep the conditions that are not its own",
		}
		m.warn(t, c.warning)
	}
}
