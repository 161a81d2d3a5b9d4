package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// TenantOptions are the arguments and flags of onboard, offboard, suspend and resume.
type TenantOptions struct {
	Names []string
	// Labels are KEY=VALUE or KEY-.
	Labels       []string
	DryRun, Wait bool
	Timeout      time.Duration
}

// Onboard creates or labels namespaces so that they are tenants.
func (a *Admin) Onboard(ctx context.Context, options TenantOptions) error {
	return a.editTenants(ctx, options, ForActive, planner.onboard)
}

// Offboard relabels tenants so that they are removed.
func (a *Admin) Offboard(ctx context.Context, options TenantOptions) error {
	return a.editTenants(ctx, options, ForRemoved, planner.offboard)
}

// Suspend takes tenants from the components, and keeps their objects.
func (a *Admin) Suspend(ctx context.Context, options TenantOptions) error {
	return a.editTenants(ctx, options, ForSuspended, planner.suspend)
}

// Resume has suspended tenants served again.
func (a *Admin) Resume(ctx context.Context, options TenantOptions) error {
	return a.editTenants(ctx, options, ForActive, planner.resume)
}

// editTenants plans every edit before it makes the first, so that one mistake changes nothing.
func (a *Admin) editTenants(ctx context.Context, options TenantOptions, goal string, plan planFunc) error {
	names, err := namespaceNames(options.Names)
	if err != nil {
		return err
	}
	given, err := relabel.Parse(options.Labels)
	if err != nil {
		return Usage(fmt.Errorf("--label: %w", err))
	}
	wait := WaitOptions{Names: names, For: goal, Timeout: options.Timeout}
	if err := wait.validate(); err != nil {
		return Usage(err)
	}
	namespaces, err := a.namespaces()
	if err != nil {
		return err
	}
	p, err := a.newPlanner(ctx, given)
	if err != nil {
		return err
	}
	edits, err := p.planAll(ctx, namespaces, names, plan)
	if err != nil {
		return err
	}
	// The API server's dry run finds what RBAC or admission would refuse halfway.
	if options.DryRun || len(edits) > 1 {
		for i := range edits {
			if err := edits[i].apply(ctx, namespaces, true); err != nil {
				return fmt.Errorf("nothing was changed: %w", ExplainCluster(err))
			}
		}
	}
	if err := a.applyAll(ctx, namespaces, edits, options.DryRun); err != nil {
		return err
	}

	byName := map[string]edit{}
	wait.Names = nil
	for _, e := range edits {
		if options.Wait && !options.DryRun && !e.noTenant {
			byName[e.name], wait.Names = e, append(wait.Names, e.name)
		}
	}
	w := newWaiter(wait, byName)
	var records map[string]*nsregistryv1.NamespaceRecord
	if len(wait.Names) > 0 {
		if records, err = a.await(ctx, w); err != nil {
			return err
		}
	}
	if a.format.Structured() {
		return a.out.Document(a.format, struct {
			DryRun  bool   `json:"dryRun"`
			Changes []edit `json:"changes"`
			recordList
		}{options.DryRun, edits, w.document(records)})
	}
	w.print(a.out)
	return a.out.Err()
}

// namespaces needs a kubeconfig even if the registry has an address.
func (a *Admin) namespaces() (namespaces remote.Namespaces, err error) {
	if a.cluster == nil {
		if a.cluster, err = a.connection.Kubeconfig.Load(); err != nil {
			return namespaces, err
		}
	}
	return a.cluster.Namespaces(a.installed().Name), nil
}

func (a *Admin) newPlanner(ctx context.Context, given relabel.Change) (planner, error) {
	settings, err := a.api.GetSettings(ctx, &nsregistryv1.GetSettingsRequest{})
	if err != nil {
		return planner{}, a.explain(err)
	}
	selector, err := labels.Parse(settings.GetSelector())
	if err != nil {
		return planner{}, fmt.Errorf("this binary cannot read the registry's selector; use one of the registry's version: %w", err)
	}
	instances, err := a.subscribers(ctx)
	if err != nil {
		return planner{}, err
	}
	sweeps := slices.ContainsFunc(instances.GetSubscribers(), func(s *nsregistryv1.Subscriber) bool {
		return slices.Contains(s.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_SWEEP)
	})
	return planner{settings: settings, selector: selector, given: given, sweeps: sweeps, invocation: a.out.invocation}, nil
}

func (p planner) planAll(ctx context.Context, namespaces remote.Namespaces, names []string, plan planFunc) ([]edit, error) {
	edits := make([]edit, len(names))
	var refusals []error
	for i, name := range names {
		namespace, err := namespaces.Get(ctx, name)
		if err != nil {
			return nil, ExplainCluster(err)
		}
		edits[i] = edit{name: name, namespace: namespace}
		if err := plan(p, &edits[i]); err != nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(refusals) > 0 && len(names) > 1 {
		refusals = append(refusals, errors.New("nothing was changed"))
	}
	return edits, errors.Join(refusals...)
}

// applyAll prints each edit once it is made, and after them each distinct effect.
func (a *Admin) applyAll(ctx context.Context, namespaces remote.Namespaces, edits []edit, dryRun bool) error {
	out := a.out
	if a.format.Structured() {
		out = a.notes
	}
	var effects []string
	affected := map[string][]string{}
	for i := range edits {
		e := &edits[i]
		if !dryRun {
			if err := e.apply(ctx, namespaces, false); err != nil {
				return ExplainCluster(err)
			}
		}
		out.Linef("%s", e.summary(dryRun))
		if e.effect != "" && affected[e.effect] == nil {
			effects = append(effects, e.effect)
		}
		affected[e.effect] = append(affected[e.effect], e.name)
	}
	for _, effect := range effects {
		if len(effects) > 1 || len(affected[effect]) < len(edits) {
			effect = fmt.Sprintf("For %s: %s", some(affected[effect], len(affected[effect])), effect)
		}
		out.Paragraph("  ", effect)
	}
	return out.Err()
}
