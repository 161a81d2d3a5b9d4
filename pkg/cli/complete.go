package cli

import (
	"context"

	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// CompleteNamespaces returns the names of all records for a shell to offer,
// each with its phase after a tab.
func (a *Admin) CompleteNamespaces(ctx context.Context) ([]string, error) {
	return a.completeRecords(ctx, filter{})
}

// CompleteSuspended is CompleteNamespaces for suspended tenants.
func (a *Admin) CompleteSuspended(ctx context.Context) ([]string, error) {
	return a.completeRecords(ctx, filter{phase: nsregistryv1.Phase_PHASE_SUSPENDED})
}

// CompleteNonTenants returns the namespaces that could be onboarded, if the user may list them.
func (a *Admin) CompleteNonTenants(ctx context.Context) ([]string, error) {
	namespaces, err := a.namespaces()
	if err != nil {
		return nil, err
	}
	p, err := a.newPlanner(ctx, relabel.Change{})
	if err != nil {
		return nil, err
	}
	all, err := namespaces.List(ctx)
	var choices []string
	for i, namespace := range all {
		if !p.isProtected(namespace.Name) && !p.isTenant(&edit{name: namespace.Name, namespace: &all[i]}) {
			choices = append(choices, namespace.Name)
		}
	}
	return choices, err
}

func (a *Admin) completeRecords(ctx context.Context, selected filter) ([]string, error) {
	records, err := a.records(ctx, selected)
	choices := make([]string, len(records))
	for i, record := range records {
		choices[i] = safe(record.GetName()) + "\t" + phaseSpan(record).Text
	}
	return choices, err
}

// CompleteHeld returns the names for which something awaits approval.
func (a *Admin) CompleteHeld(ctx context.Context) ([]string, error) {
	summary, err := a.api.GetSummary(ctx, &nsregistryv1.GetSummaryRequest{})
	var choices []string
	for _, name := range summary.GetHeldRemovals() {
		choices = append(choices, safe(name))
	}
	return choices, a.explain(err)
}

// CompleteComponents returns the names of the configured components.
func (a *Admin) CompleteComponents(ctx context.Context) ([]string, error) {
	response, err := a.api.ListSubscribers(ctx, &nsregistryv1.ListSubscribersRequest{})
	var choices []string
	for _, component := range response.GetComponents() {
		choices = append(choices, safe(component.GetName()))
	}
	return choices, a.explain(err)
}
