package cli

import (
	"context"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// CompleteNamespaces returns the names of all records for a shell to offer,
// each with its phase after a tab.
func (a *Admin) CompleteNamespaces(ctx context.Context) ([]string, error) {
	records, err := a.records(ctx, filter{})
	choices := make([]string, len(records))
	for i, record := range records {
		choices[i] = safe(record.GetName()) + "\t" + phaseSpan(record).Text
	}
	return choices, err
}

// CompleteHeld returns the names whose removal is held.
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
