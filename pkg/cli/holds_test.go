package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func heldRecord(name string, code nsregistryv1.ReasonCode, pendingDeletions ...string) *nsregistryv1.NamespaceRecord {
	r := record(name, active, nil)
	r.RemovalHeld, r.ReasonCode, r.Reason, r.PendingDeletions = true, code, "held", pendingDeletions
	return r
}

func TestAnApprovalSaysWhatItDoesForEachKindOfHold(t *testing.T) {
	held := []*nsregistryv1.NamespaceRecord{
		heldRecord("a", nsregistryv1.ReasonCode_REASON_CODE_DELETIONS_HELD, "ResourceQuota a/nsregistry", "LimitRange a/nsregistry"),
		heldRecord("b", nsregistryv1.ReasonCode_REASON_CODE_SUSPENSION_HELD),
	}
	assert.Equal(t, `
Once approved, these are suspended, and Fission's workloads in them are deleted:

NAME   PHASE                   SOURCE    PARTS   UPDATED   REASON
b      Active,SuspensionHeld   watcher   -       60s       held

Once approved, these stay served, but lose the objects that the config no longer wants:

NAME   PHASE                  OBJECTS
a      Active,DeletionsHeld   ResourceQuota a/nsregistry, LimitRange a/nsregistry

`, printed(func(out *Terminal) { printHeld(out, held, now) }))
}

func TestStatusNamesHoldsAndWarnings(t *testing.T) {
	o := overview{summary: &nsregistryv1.GetSummaryResponse{
		HeldRemovals: []string{"a", "b", "c"}, HeldRemovalCount: 3, HeldCounts: map[string]int32{"removal_held": 1, "deletions_held": 2},
		WarnedNamespaces: []string{"d"}, WarnedNamespaceCount: 4,
	}}
	assert.Equal(t, `
  1 removal and 2 deletions await approval, for a, b, c:
    nsregistry approve-removals --all --dry-run
  There are warnings, such as an object that another writer keeps changing, for d and 3 more:
    nsregistry describe d
`, printed(func(out *Terminal) { printAdvice(out, o.advice()) }))
}

func TestAContestedObjectShowsInEachView(t *testing.T) {
	const message = "RoleBinding a/nsregistry-router is changed again and again by argocd"
	r := record("a", active, nil)
	r.Warnings = []*nsregistryv1.Warning{{ReasonCode: nsregistryv1.ReasonCode_REASON_CODE_CONTESTED, Message: message, Fix: "exempt it"}}

	assert.Regexp(t, `a +Active,Contested .* `+message,
		printed(func(out *Terminal) { printRecords(recordTable(out, true), []*nsregistryv1.NamespaceRecord{r}, now) }))
	assert.Contains(t, printed(func(out *Terminal) {
		printDescription(out, description{GetNamespaceResponse: &nsregistryv1.GetNamespaceResponse{Namespace: r}}, now)
	}),
		"Warnings:\n  "+message+"\n    Fix: exempt it\n")
	assert.Contains(t, lacking(r), "  warning: "+message)
}
