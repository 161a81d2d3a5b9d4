package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// previewReads bounds the requests that a preview has in flight.
const previewReads = 32

// Difference is one field that a change sets or removes.
type Difference struct {
	Field string `json:"field"`
	// Old and New are JSON, empty for no value, or "(hidden)" for a Secret's data.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// Preview returns, by tenant, the changes that provisioning the served tenants,
// given with their labels, and then revoking the others would make. It writes nothing.
func (p *Provisioner) Preview(ctx context.Context, served map[string]map[string]string, removed []string) (map[string][]Change, error) {
	var goals []goal
	for _, tenant := range defaultLast(slices.Collect(maps.Keys(served))) {
		goals = append(goals, p.goal(lifecycle.Provisioning{Name: tenant, Labels: served[tenant]}))
	}
	for _, tenant := range defaultLast(slices.Clone(removed)) {
		goals = append(goals, goal{tenant: tenant})
	}

	// Each tenant sees the results of those before it, since they may share objects.
	future := p.view.snapshot()
	if err := p.addUnwatched(ctx, future, goals); err != nil {
		return nil, err
	}
	byTenant := map[string][]Change{}
	changedBy := map[Ref]string{}
	for _, g := range goals {
		blocked := map[group]*Change{}
		for _, change := range p.rules.changes(g, future.around(g.tenant)) {
			if first := blocked[change.group]; first != nil && first.step < change.step {
				continue
			}
			if change.Action == Blocked {
				blocked[change.group] = &change
			} else {
				future.set(change.Ref, change.want.object)
			}
			// An object that is handed over and then deleted is listed once.
			if earlier, ok := changedBy[change.Ref]; ok && change.Action == Delete {
				byTenant[earlier] = slices.DeleteFunc(byTenant[earlier], func(c Change) bool { return c.Ref == change.Ref })
			}
			changedBy[change.Ref] = g.tenant
			byTenant[g.tenant] = append(byTenant[g.tenant], change)
		}
	}
	return byTenant, p.addDifferences(ctx, byTenant)
}

// addUnwatched reads what would be in the way of a create and is in no cache.
func (p *Provisioner) addUnwatched(ctx context.Context, into index, goals []goal) error {
	unknown := map[Ref]bool{}
	for _, g := range goals {
		for _, want := range g.wanted {
			if want.err == nil && !p.watchFor(want.Ref).seesOthers() && into.get(want.Ref) == nil {
				unknown[want.Ref] = true
			}
		}
	}
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(previewReads)
	for ref := range unknown {
		reads.Go(func() error {
			_, found, err := p.get(ctx, ref)
			mu.Lock()
			defer mu.Unlock()
			into.set(ref, found)
			return err
		})
	}
	return reads.Wait()
}

// addDifferences says field by field what is written to templates, copies and keys.
func (p *Provisioner) addDifferences(ctx context.Context, byTenant map[string][]Change) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(previewReads)
	for _, changes := range byTenant {
		for i, change := range changes {
			if change.Action == Blocked || change.want.body == nil || change.Action == Update && change.want.once || !change.want.recorded() {
				continue
			}
			reads.Go(func() (err error) {
				var live body
				if change.have != nil {
					live, _, err = p.get(ctx, change.Ref)
				}
				changes[i].Differences = differences(change.Ref, live, change.want.body)
				return err
			})
		}
	}
	return reads.Wait()
}

func differences(ref Ref, live, want body) []Difference {
	kind, before, after := ref.Kind, map[string]string{}, map[string]string{}
	owned := func(full body) document {
		if kind.OnNamespace() {
			return document{"value": kind.valuesOn(full)[ref.Name]}
		}
		return ownedFields(kind, toDocument(full))
	}
	if live != nil {
		flatten(before, "", owned(live))
	}
	flatten(after, "", owned(want))
	var found []Difference
	for _, field := range slices.Sorted(maps.Keys(merged(before, after))) {
		if before[field] == after[field] || field == ".metadata.annotations."+annotationFields {
			continue
		}
		show := func(value string) string {
			if kind == Secret && value != "" {
				return "(hidden)"
			}
			return value
		}
		found = append(found, Difference{strings.TrimPrefix(field, "."), show(before[field]), show(after[field])})
	}
	return found
}

// flatten stores each leaf of a document under its path.
func flatten(into map[string]string, path string, value any) {
	switch value := value.(type) {
	case document:
		for key, child := range value {
			flatten(into, path+"."+key, child)
		}
		if len(value) == 0 && path != "" && !strings.HasPrefix(path, ".metadata") {
			into[path] = "{}"
		}
	case []any:
		for i, item := range value {
			flatten(into, fmt.Sprintf("%s[%d]", path, i), item)
		}
	case nil:
	default:
		into[path] = string(toJSON(value))
	}
}

// defaultLast sorts tenants so that a shared object is listed under the tenant
// whose label it will carry.
func defaultLast(tenants []string) []string {
	slices.Sort(tenants)
	if i := slices.Index(tenants, config.DefaultTenant); i >= 0 {
		tenants = append(slices.Delete(tenants, i, i+1), config.DefaultTenant)
	}
	return tenants
}
