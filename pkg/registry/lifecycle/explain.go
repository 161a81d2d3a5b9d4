package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

// explanation is what is wrong or pending with a tenant, and what to do about it.
type explanation struct {
	code      Code
	text, fix string
}

func (m *Machine) explain(t *tenant) explanation {
	timing, failure := m.config.Timing, t.firstFailure()
	switch {
	case t.state == stateNone:
		return explanation{}
	case t.state == stateWaiting:
		return m.explainWaiting(t)
	case t.loss.kind != noLoss && (t.loss.kind != lossDeletions || t.loss.step == lossHeld):
		return m.explainLoss(t)
	case t.in(serving):
		return m.explainServing(t, failure)
	case t.state == stateSuspended:
		return explanation{CodeSuspended, "suspended by its label; its objects and data stay", "nsregistry resume " + t.name}
	case t.withdrawal.step == inherited:
		return explanation{code: CodeConfirming, text: "it is taken from the components once the API server confirms its labels"}
	case t.state == stateSuspending:
		return explanation{code: CodeSuspending, text: "being suspended; " + m.explainWithdrawal(t)}
	case t.state == stateWithdrawing:
		return explanation{code: CodeAwaitingRelease, text: m.explainWithdrawal(t)}
	case t.state == stateDraining:
		return explanation{code: CodeRevokeDelay, text: fmt.Sprintf("taken from the components; its access is revoked after a delay of %s", timing.RevokeDelay)}
	case t.state == stateRevoking && failure.name == PartAccess:
		return explanation{failure.code, "its access has not ended: " + failure.lastError, failure.fix}
	case t.state == stateRevoking:
		return explanation{code: CodeRevoking, text: "its objects are being deleted"}
	case m.deleted(t):
		return explanation{code: CodeNamespaceDeleted, text: "the namespace was deleted"}
	default:
		return explanation{code: CodeRemoved, text: "it is no longer selected, and its access has ended"}
	}
}

func (m *Machine) explainWaiting(t *tenant) explanation {
	switch ns := m.namespaces[t.name]; {
	case ns.UID == "":
		create := "kubectl create namespace " + t.name
		return explanation{CodeNamespaceAbsent, "it is in the static list but does not exist; create it with: " + create, create}
	case ns.Terminating:
		return explanation{code: CodeNamespaceAbsent, text: "it is in the static list but is being deleted"}
	default:
		return explanation{code: CodeAtCapacity, text: fmt.Sprintf("the limit of %d namespaces is reached; it is onboarded when another is removed", m.config.Capacity)}
	}
}

func (m *Machine) explainLoss(t *tenant) explanation {
	approve := "nsregistry approve-removals " + t.name
	switch held := t.held(); {
	case held == lossRemoval && t.served():
		return explanation{CodeRemovalHeld, "no longer selected, but still served: its removal is held until it is selected again or approved", approve}
	case held == lossRemoval:
		return explanation{CodeRemovalHeld, "no longer selected: its removal is held until it is selected again or approved", approve}
	case held == lossSuspension:
		return explanation{CodeSuspensionHeld, "still served: its suspension is held until the label is dropped or it is approved", approve}
	case held == lossDeletions:
		return explanation{CodeDeletionsHeld, "objects that it should no longer have are kept until their deletion is approved", approve}
	case t.loss.kind == lossSuspension:
		return explanation{code: CodeConfirming, text: "its suspension starts once the API server confirms the label"}
	case t.loss.step >= lossDue:
		return explanation{code: CodeConfirming, text: "no longer selected; removal starts once the API server confirms that"}
	default:
		grace := m.config.Timing.RemovalGrace
		return explanation{code: CodeUnselected, text: fmt.Sprintf("no longer selected; removal starts after a grace of %s unless it is selected again", grace)}
	}
}

func (m *Machine) explainServing(t *tenant, failure partStatus) explanation {
	switch active := t.state == stateActive; {
	case failure.name != "":
		return explanation{failure.code, failure.name + " has failed, and is retried until it succeeds", failure.fix}
	case active && len(t.warnings) > 0:
		return explanation{t.warnings[0].Code, t.warnings[0].Message, t.warnings[0].Fix}
	case active && len(t.surplus) > 0 && t.loss.step == lossWaiting:
		return explanation{code: CodeDeletionsPending, text: fmt.Sprintf("what it should no longer have is taken away after %s", m.deletionDelay(t))}
	case active:
		return explanation{}
	case !t.provisioned() || !m.requiredBound(t):
		return explanation{code: CodeProvisioning, text: "waiting for provisioning"}
	}
	why := explanation{code: CodeAwaitingAck}
	var waiting []string
	for _, part := range t.subscribers {
		if part.code == CodeNoInstance {
			why.code, why.fix = part.code, part.fix
			waiting = append(waiting, part.name+" (no instance is connected)")
		} else if part.state == PartRegistering {
			waiting = append(waiting, part.name)
		}
	}
	if why.text = "waiting for " + enumerate(waiting); len(waiting) == 0 {
		return explanation{code: CodeProvisioning, text: "waiting for provisioning"}
	}
	return why
}

func (m *Machine) explainWithdrawal(t *tenant) string {
	if len(t.progress.Outstanding) == 0 {
		return "about to be taken from the components"
	}
	return fmt.Sprintf("waiting at most %s for these to let go: %s", m.config.Timing.RemovalTimeout, enumerate(t.progress.Outstanding))
}

func enumerate(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

var labelsTooLarge = Warning{
	Code:    CodeLabelsTooLarge,
	Message: fmt.Sprintf("its labels are left out, here and for components, because they exceed %d KiB", delivery.MaxLabelBytes>>10),
	Fix:     "remove some of its labels",
}

func (m *Machine) updateWarnings(t *tenant) {
	warnings := slices.Clip(t.objectWarnings)
	if c := t.contest; c != nil && c.rewrites >= contestedAfter && c.end.Pending() && t.in(admitted) {
		warnings = append(warnings, c.warning)
	}
	if t.in(kept) && delivery.Oversized(t.labels) {
		warnings = append(warnings, labelsTooLarge)
	}
	if slices.Equal(warnings, t.warnings) {
		return
	}
	for _, old := range t.warnings {
		m.totals.warnings[old.Code]--
	}
	for _, warning := range warnings {
		m.totals.warnings[warning.Code]++
	}
	setMember(m.totals.warned, t.name, len(warnings) > 0)
	t.warnings, t.changed = warnings, true
}

func (m *Machine) warn(t *tenant, warning Warning) {
	m.notify(t, Notice{Kind: NoticeWarning, Code: warning.Code, Object: warning.Object, Manager: warning.Manager, Detail: warning.Message})
}
