package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// The parts that the registry does itself.
const (
	PartAccess  = "provisioning.access"
	PartProfile = "provisioning.profile"
)

// provisioning is the state of a tenant's objects.
type provisioning struct {
	access, profile partStatus
	// needsAccess and needsProfile say what the next attempt covers, and need how
	// soon it is due.
	needsAccess, needsProfile bool
	need                      Priority
	attempted                 bool
	// drifted is true if the next attempt answers someone else's change.
	drifted bool
	// bound lists the components whose access is complete.
	bound []string
	// leftover is true for a tenant found unselected at start. Its labels no
	// longer say what it should have, so it is never provisioned.
	leftover bool
	// revokeFailures counts the revocations that failed in a row.
	revokeFailures int
}

// ObjectsJob is a Provisioning, or the deletion of all of a tenant's objects.
type ObjectsJob struct {
	Provisioning
	Revoke bool

	life    uint64
	drifted bool
}

func (t *tenant) provisioned() bool {
	return t.access.state == PartActive && t.profile.state != PartFailed
}

func (m *Machine) requiredBound(t *tenant) bool {
	return !slices.ContainsFunc(m.components, func(c *component) bool {
		return c.Required && !slices.Contains(t.bound, c.Name)
	})
}

func (m *Machine) reprovision(t *tenant, need Priority) {
	t.needsAccess, t.needsProfile, t.need = true, true, max(t.need, need)
	m.hurry(t, TaskObjects)
}

func (m *Machine) objectsDue(t *tenant) Priority {
	switch {
	case t.step == stepRevoking && t.confirmation == confirmed:
		return Background
	case t.step == stepSelected || (t.served() && !t.leftover):
		return t.need
	default:
		return notDue
	}
}

// ObjectsChanged reports that someone else changed a tenant's objects.
func (m *Machine) ObjectsChanged(now time.Time, name string, objects Objects) {
	m.now = now
	defer m.settle()

	t := m.tenants[name]
	switch {
	case t != nil && t.step.kept():
		m.setBound(t, objects.Bound)
		t.drifted = true
		m.reprovision(t, Urgent)
		m.judgeLeftoverAccess(t)
	case !objects.Any:
	case t != nil && t.step == stepRevoking:
		// The running revocation may have missed it.
		t.life++
	case t != nil && t.step.admitted():
	case m.namespaces[name].wanted():
		// As at start, what has objects is looked after, with or without capacity.
		m.onboard(t)
	default:
		m.resumeRemoval(m.tenant(name))
	}
}

func (m *Machine) setBound(t *tenant, bound []string) {
	if !slices.Equal(t.bound, bound) {
		t.bound = bound
		m.reviewAll(t)
	}
}

func (m *Machine) judgeLeftoverAccess(t *tenant) {
	switch {
	case !t.leftover:
	case m.requiredBound(t):
		t.access.set(m.now, PartActive, "")
	default:
		const why = "access is incomplete, and is not repaired while the namespace is not selected"
		t.access.set(m.now, PartFailed, why)
	}
}

// BeginObjects starts a TaskObjects. If it returns true, FinishRevoke or
// FinishProvision must follow, as the job says.
func (m *Machine) BeginObjects(name string) (ObjectsJob, bool) {
	t, ok := m.begin(name, TaskObjects, m.objectsDue)
	if !ok {
		return ObjectsJob{}, false
	}
	job := ObjectsJob{
		Provisioning: Provisioning{Name: name, UID: t.uid, Labels: t.labels, Access: t.needsAccess, Profile: t.needsProfile},
		Revoke:       t.step == stepRevoking,
		life:         t.life,
		drifted:      t.drifted,
	}
	t.needsAccess, t.needsProfile, t.need, t.drifted = false, false, notDue, false
	return job, true
}

// FinishProvision reports the outcome of a job that was not a revocation.
func (m *Machine) FinishProvision(now time.Time, job ObjectsJob, result Provisioned) {
	m.now = now
	defer m.settle()

	t := m.tenants[job.Name]
	current := job.life == t.life
	result.Terminating = result.Terminating || result.Interrupted
	failed := result.Terminating || result.AccessErr != nil || result.ProfileErr != nil
	// What changed during the attempt deserves another at once.
	m.finish(job.Name, TaskObjects, current && failed && t.need == notDue)
	if !current {
		return
	}
	t.attempted = true
	if failed {
		t.needsAccess = t.needsAccess || result.AccessErr != nil || result.Terminating
		t.needsProfile = t.needsProfile || result.ProfileErr != nil || result.Terminating
		t.need, t.drifted = max(t.need, Background), t.drifted || job.drifted
	}
	if result.Terminating {
		return
	}
	m.recordProvisioning(t, job, result)
	// After drift during the attempt, its result may be older than what we know.
	if !t.drifted || failed {
		m.setBound(t, result.Bound)
	}
	if t.step == stepSelected && t.provisioned() {
		m.release(t, 1)
	}
}

func (m *Machine) recordProvisioning(t *tenant, job ObjectsJob, result Provisioned) {
	if job.Access {
		m.recordAttempt(t, PartAccess, &t.access, result.AccessErr)
	}
	switch {
	case !job.Profile:
	case result.HasProfile || result.ProfileErr != nil:
		m.recordAttempt(t, PartProfile, &t.profile, result.ProfileErr)
	default:
		t.profile.set(m.now, partHidden, "")
	}
	if job.drifted && len(result.Written) > 0 {
		m.notify(t, Notice{Kind: NoticeRepaired, Detail: strings.Join(result.Written, ", ")})
	}
}

func (m *Machine) recordAttempt(t *tenant, name string, part *partStatus, err error) {
	m.notify(t, Notice{Kind: NoticePartAttempted, Part: name})
	if err != nil {
		failure := text.Cut(strings.ToValidUTF8(err.Error(), "\uFFFD"), MaxErrorBytes)
		part.set(m.now, PartFailed, failure)
		m.notify(t, Notice{Kind: NoticePartFailed, Part: name, Detail: failure})
	} else if part.set(m.now, PartActive, "") {
		m.notify(t, Notice{Kind: NoticePartSucceeded, Part: name})
	}
}

// FinishRevoke reports the outcome of a revocation.
func (m *Machine) FinishRevoke(now time.Time, job ObjectsJob, err error) {
	m.now = now
	defer m.settle()

	t := m.finish(job.Name, TaskObjects, false)
	switch {
	case job.life != t.life:
	case err == nil:
		m.completeRemoval(t)
	default:
		m.recordAttempt(t, PartAccess, &t.access, err)
		// The retry comes later, so it needs a fresh confirmation.
		t.revokeFailures++
		t.confirmation = unconfirmed
		t.deadline = m.after(m.backoff(t.revokeFailures), func() { m.requireConfirmation(t) })
	}
}
