package lifecycle

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// The parts that the registry does itself.
const (
	PartAccess  = "provisioning.access"
	PartProfile = "provisioning.profile"
)

// provisioning is the state of a tenant's objects.
type provisioning struct {
	mode            mode
	access, profile partStatus
	// needsAccess and needsProfile say what the next attempt covers, and need how
	// soon it is due.
	needsAccess, needsProfile bool
	need                      Priority
	// drifted is true if someone changed an object since the last attempt began.
	drifted bool
	// attempted is true once an attempt has run to its end, even if it failed.
	attempted bool

	// These are as the provisioner last reported them.
	bound          []string
	profileName    string
	deferred       bool
	surplus        []Surplus
	surplusKnown   bool
	objectWarnings []Warning
	recheck        *timers.Timer
	// pruned is pending while the brake still counts a deletion.
	pruned *timers.Timer
}

type mode uint8

const (
	normal mode = iota
	// firstAttempt was selected at the start, and has yet to be attempted.
	firstAttempt
	// profileUnknown was served and unselected at the start, so its labels no longer say
	// which profile it has. Only its access is repaired.
	profileUnknown
	// readOnly was unselected at the start, and nothing shows that it should have any access.
	readOnly
)

// ObjectsJob is a Provisioning, or the deletion of all of a tenant's objects.
type ObjectsJob struct {
	Provisioning
	Revoke bool
	life   uint64
}

func (t *tenant) provisioned() bool {
	return t.access.state == PartActive && t.profile.state != PartFailed
}

func (t *tenant) awaited() bool { return t.mode == firstAttempt && t.loss.kind != lossRemoval }

func (m *Machine) requiredBound(t *tenant) bool {
	return !slices.ContainsFunc(m.config.Components, func(c Component) bool { return c.Required && !slices.Contains(t.bound, c.Name) })
}

func (m *Machine) beforeFission() bool {
	return m.streams.LastStream() == 0 && slices.ContainsFunc(m.config.Components, func(c Component) bool { return c.Required })
}

func (m *Machine) reprovision(t *tenant, need Priority) {
	t.needsAccess, t.needsProfile, t.need = true, true, max(t.need, need)
	t.tasks[TaskObjects].retry.Stop()
	m.touch(t)
}

// hasNewWork reports whether an attempt could now do what the last one had to leave.
func (m *Machine) hasNewWork(t *tenant) bool {
	return len(m.prunable(t)) > 0 || (t.deferred && !m.beforeFission())
}

func (m *Machine) objectsDue(t *tenant) Priority {
	objects := &t.tasks[TaskObjects]
	switch {
	case t.state == stateRevoking && t.confirmation == confirmed:
		return objects.priority(Removal)
	case !t.in(kept):
		return notDue
	case m.hasNewWork(t):
		return max(t.need, objects.priority(Removal))
	default:
		return t.need
	}
}

// ObjectsChanged reports that someone else changed a tenant's objects.
func (m *Machine) ObjectsChanged(now time.Time, name string, objects Objects) {
	m.timers.Now = now
	defer m.settle()

	switch t := m.tenants[name]; {
	case t != nil && t.in(kept):
		t.bound, t.drifted = objects.Bound, true
		m.reprovision(t, t.tasks[TaskObjects].priority(Urgent))
		m.judgeReadOnlyAccess(t)
	case t != nil && t.in(leaving):
		if t.bound = objects.Bound; objects.Any {
			// A running revocation may have missed these objects, so its result must not count.
			t.life++
		}
		// A lingering binding may have gone.
		t.tasks[TaskObjects].retry.Stop()
		m.touch(t)
	case !objects.Any:
	case m.namespaces[name].wanted():
		// As at the start, what has objects is looked after, with or without capacity.
		m.onboard(t, onSelected)
	default:
		m.resumeRemoval(m.tenant(name), objects)
	}
}

func (m *Machine) judgeReadOnlyAccess(t *tenant) {
	if t.mode != readOnly {
		return
	}
	var err error
	if !m.requiredBound(t) {
		err = errors.New("access is incomplete, and is not repaired while the namespace is not selected")
	}
	t.changed = t.access.set(m.timers.Now, outcomeOf(err)) || t.changed
}

// BeginObjects starts a TaskObjects. If it returns true, FinishRevoke or
// FinishProvision must follow, as the job says.
func (m *Machine) BeginObjects(name string) (ObjectsJob, bool) {
	t, ok := m.begin(name, TaskObjects, m.objectsDue)
	if !ok {
		return ObjectsJob{}, false
	}
	all := m.hasNewWork(t)
	job := ObjectsJob{Revoke: t.state == stateRevoking, life: t.life, Provisioning: Provisioning{
		Name: name, UID: t.uid, Labels: t.labels, Access: t.needsAccess || all, Profile: t.needsProfile || all,
		Prune: m.prunable(t), Attempted: t.attempted, Reported: t.surplus, BeforeFission: m.beforeFission(),
	}}
	if ns := m.namespaces[name]; !ns.Selected {
		job.Unselected, job.CurrentLabels = true, ns.Labels
		// What has not been given to the components must not get ready for them now.
		job.Access = job.Access && t.served() && t.mode != readOnly
		if !t.served() || t.mode == readOnly || t.mode == profileUnknown {
			job.Labels = nil
		}
	}
	t.needsAccess, t.needsProfile, t.need, t.drifted = false, false, notDue, false
	return job, true
}

// FinishProvision reports the outcome of a job that was not a revocation.
func (m *Machine) FinishProvision(now time.Time, job ObjectsJob, result Provisioned) {
	m.timers.Now = now
	defer m.settle()

	t := m.tenants[job.Name]
	void := result.Terminating || result.Interrupted
	failed := void || result.AccessErr != nil || result.ProfileErr != nil
	unpruned := slices.ContainsFunc(result.Surplus, func(s Surplus) bool { return slices.Contains(job.Prune, s.Object) })
	// What changed during the attempt deserves another at once.
	m.finish(t, TaskObjects, job.life == t.life && (failed || unpruned) && t.need == notDue)
	if job.life != t.life {
		return
	}
	if failed {
		t.needsAccess = t.needsAccess || result.AccessErr != nil || void
		t.needsProfile = t.needsProfile || result.ProfileErr != nil || void
		t.need = max(t.need, Retry)
	}
	if !void {
		m.recordParts(t, job, result)
		m.recordFindings(t, job, result, failed)
	}
	if t.mode == firstAttempt {
		t.mode = normal
	}
	if ns := m.namespaces[t.name]; !void && ns.Selected && !ns.Suspended && t.provisioned() {
		t.given = givenOut
	}
}

func (m *Machine) recordParts(t *tenant, job ObjectsJob, result Provisioned) {
	if job.Access {
		m.recordAttempt(t, PartAccess, &t.access, result.AccessErr)
		t.deferred = result.Deferred
	}
	switch {
	case !job.Profile:
	case result.Profile != "" || result.ProfileErr != nil:
		m.recordAttempt(t, PartProfile, &t.profile, result.ProfileErr)
	default:
		t.changed = t.profile.set(m.timers.Now, partOutcome{}) || t.changed
	}
}

func (m *Machine) recordFindings(t *tenant, job ObjectsJob, result Provisioned, failed bool) {
	// After drift during the attempt, its result may be older than what we know.
	if !t.drifted || failed {
		t.bound = result.Bound
	}
	t.attempted = true
	m.notifyOf(t, NoticeRepaired, result.Repaired)
	m.notifyOf(t, NoticePruned, result.Deleted)
	m.notifyOf(t, NoticeKept, result.Kept)
	for _, warning := range result.Warnings {
		// What an earlier leader reported is not news.
		if !slices.Contains(t.objectWarnings, warning) && (t.mode != firstAttempt || t.stored.Reason == "") {
			m.warn(t, warning)
		}
	}
	t.profileName, t.objectWarnings = result.Profile, result.Warnings
	if t.recheck.Stop(); result.RetryAfter > 0 {
		t.recheck = m.timers.After(result.RetryAfter, func() {
			if t.life == job.life {
				m.reprovision(t, Retry)
			}
		})
	}
	// A part that failed cannot tell its surplus.
	if !failed || len(result.Surplus) > 0 {
		m.recordSurplus(t, job, result.Surplus)
	}
}

func (m *Machine) recordSurplus(t *tenant, job ObjectsJob, surplus []Surplus) {
	if len(job.Prune) > 0 && len(surplus) < len(t.surplus) {
		if t.pruned.Stop(); t.loss.step != lossApproved {
			t.pruned = m.touchAfter(t, m.config.Timing.BrakeWindow)
		}
	}
	// A wait or an approval does not cover what was not known when it began.
	grown := slices.ContainsFunc(surplus, func(s Surplus) bool { return !slices.Contains(t.surplus, s) })
	t.changed = t.changed || !slices.Equal(t.surplus, surplus)
	t.surplus, t.surplusKnown = surplus, true
	if grown && t.loss.kind == lossDeletions && t.loss.step != lossHeld {
		m.startLoss(t, lossDeletions)
	}
}

func (m *Machine) recordAttempt(t *tenant, name string, part *partStatus, err error) {
	m.notify(t, Notice{Kind: NoticePartAttempted, Part: name})
	changed := part.set(m.timers.Now, outcomeOf(err))
	if t.changed = t.changed || changed; err != nil {
		m.notify(t, Notice{Kind: NoticePartFailed, Part: name, Code: part.code, Detail: part.lastError})
	} else if changed {
		m.notify(t, Notice{Kind: NoticePartSucceeded, Part: name})
	}
}

func outcomeOf(err error) partOutcome {
	if err == nil {
		return partOutcome{state: PartActive}
	}
	outcome := partOutcome{state: PartFailed, code: CodeProvisioningFailed, lastError: sendable(err.Error())}
	if failure, ok := errors.AsType[*Failure](err); ok {
		outcome.code, outcome.fix = failure.Code, sendable(failure.Fix)
	}
	return outcome
}

// sendable makes text short enough for a record, and valid for protobuf.
func sendable(s string) string { return text.Cut(strings.ToValidUTF8(s, "\uFFFD"), MaxErrorBytes) }

// FinishRevoke reports the outcome of a revocation. Only a nil error says that
// access has ended.
func (m *Machine) FinishRevoke(now time.Time, job ObjectsJob, keptObjects []string, err error) {
	m.timers.Now = now
	defer m.settle()

	t := m.tenants[job.Name]
	m.finish(t, TaskObjects, job.life == t.life && err != nil)
	t.confirmation = unconfirmed
	m.notifyOf(t, NoticeKept, keptObjects)
	switch {
	case job.life != t.life:
	case err == nil:
		m.completeRemoval(t)
	default:
		m.recordAttempt(t, PartAccess, &t.access, err)
	}
}
