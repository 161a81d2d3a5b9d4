package provision

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// previewReads bounds the requests that a preview has in flight.
const previewReads = 128

// Preview returns, by tenant, the changes that provisioning the served tenants,
// given with their labels, and then revoking the others would make. It writes nothing.
func (p *Provisioner) Preview(ctx context.Context, served map[string]map[string]string, removed []string) (map[string][]Change, error) {
	var goals []goal
	for _, tenant := range defaultLast(slices.Collect(maps.Keys(served))) {
		goals = append(goals, p.rules.goal(tenant, p.rules.config.ProfileFor(tenant, served[tenant])))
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
	return byTenant, nil
}

// addUnwatched reads what would be in the way of a create and is in no cache.
func (p *Provisioner) addUnwatched(ctx context.Context, into index, goals []goal) error {
	unknown := map[Ref]bool{}
	for _, g := range goals {
		for _, want := range g.wanted {
			if p.watchFor(want.Ref).name == "" && into.get(want.Ref) == nil {
				unknown[want.Ref] = true
			}
		}
	}
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(unknown)), previewReads) {
		found := make([]*object, len(chunk))
		errs := inParallel(chunk, func(ref Ref) (err error) {
			_, found[slices.Index(chunk, ref)], err = p.get(ctx, ref)
			return err
		})
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for i, ref := range chunk {
			into.set(ref, found[i])
		}
	}
	return nil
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
