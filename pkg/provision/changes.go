package provision

import (
	"cmp"
	"slices"
)

// Action is what a Change does.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "change"
	// Replace deletes and creates, for a field that cannot be changed.
	Replace Action = "replace"
	Delete  Action = "delete"
	// Blocked writes nothing: someone else's object has the name.
	Blocked Action = "blocked"
)

// Change is one difference between a tenant's objects and what they should be.
type Change struct {
	Action Action
	Ref

	// have is nil for Create, and want is zero for Delete.
	have *object
	want wanted
	// A change waits for the lower steps of its group.
	group group
	step  int
}

// goal is all that a tenant should have. Revoking is the goal of having nothing.
type goal struct {
	tenant string
	wanted []wanted
}

// changes returns what takes the existing objects to the goal, in order. It
// makes every decision of Provision, Revoke and Preview.
func (r rules) changes(g goal, existing objects) []Change {
	var changes []Change
	for _, want := range g.wanted {
		have := existing.find(want.Ref)
		if have != nil && have.Owner == r.owner(have.Namespace) {
			// What default shares with a namespace's own tenant is labelled for that tenant.
			want = want.ownedBy(have.Owner)
		}
		if action := r.toReach(want, have); action != "" {
			changes = append(changes, Change{action, want.Ref, have, want, want.group(), want.Kind.writeStep})
		}
	}
	for _, have := range existing {
		if have.Owner != r.owner(g.tenant) || have.deleting || findWanted(g.wanted, have.Ref).object != nil {
			continue
		}
		action, next := Delete, r.handOver(have, existing)
		if next.object != nil {
			action = r.toReach(next, have)
		}
		changes = append(changes, Change{action, have.Ref, have, next, have.group(), have.Kind.deleteStep})
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.group.name, b.group.name), cmp.Compare(a.step, b.step),
			cmp.Compare(b.Kind.deleteStep, a.Kind.deleteStep), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return changes
}

// toReach returns the action that makes have into want, or "" if none is due.
func (r rules) toReach(want wanted, have *object) Action {
	switch {
	case have == nil:
		return Create
	case !r.owns(have) && have.Kind == ServiceAccount:
		return ""
	case !r.owns(have):
		return Blocked
	case have.fixed != want.fixed:
		return Replace
	case !have.matches(want.object):
		return Update
	default:
		return ""
	}
}

// bound lists the components whose bindings for the tenant are as they should be.
func (r rules) bound(tenant string, existing objects) []string {
	var bound []string
	for _, component := range r.config.Components {
		lacking := slices.ContainsFunc(r.componentAccess(tenant, component), func(want wanted) bool {
			have := existing.find(want.Ref)
			return have == nil || !r.owns(have) || have.content != want.content || have.fixed != want.fixed
		})
		if !lacking {
			bound = append(bound, component.Name)
		}
	}
	return bound
}

func (r rules) owner(tenant string) Owner { return Owner{r.install.Name, tenant} }

func (r rules) owns(o *object) bool { return o.Install == r.install.Name }

func findWanted(all []wanted, ref Ref) wanted {
	for _, want := range all {
		if want.Ref == ref {
			return want
		}
	}
	return wanted{}
}
