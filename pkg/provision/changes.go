package provision

import (
	"cmp"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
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
	// A change waits for the lower steps of its lane.
	step int
}

// goal is what a tenant should have, within some lanes. Revoking is the goal
// of having nothing.
type goal struct {
	tenant string
	lanes  [laneCount]bool
	wanted []wanted
}

func (r rules) provisioned(tenant string, profile *config.Profile, withAccess, withProfile bool) goal {
	g := goal{tenant: tenant, lanes: [laneCount]bool{accessLane: withAccess, limitsLane: withProfile, policyLane: withProfile}}
	if withAccess {
		g.wanted = r.access(tenant)
	}
	if withProfile {
		g.wanted = append(g.wanted, r.bounds(tenant, profile)...)
	}
	return g
}

func revoked(tenant string) goal {
	return goal{tenant: tenant, lanes: [laneCount]bool{true, true, true}}
}

// changes returns what takes the existing objects to the goal, in order. It
// makes every decision of Provision, Revoke and Preview.
func (r rules) changes(g goal, existing objects) []Change {
	var changes []Change
	add := func(action Action, step int, ref Ref, have *object, want wanted) {
		changes = append(changes, Change{Action: action, Ref: ref, have: have, want: want, step: step})
	}
	for _, want := range g.wanted {
		have := existing.find(want.Ref)
		if have != nil && have.owner == r.owner(have.Namespace) {
			// What default shares with a namespace's own tenant is labelled for that tenant.
			want = want.ownedBy(have.owner)
		}
		if action := r.toReach(want, have); action != "" {
			add(action, kinds[want.Kind].writeStep, want.Ref, have, want)
		}
	}
	for _, have := range existing {
		if have.owner != r.owner(g.tenant) || !g.lanes[have.Kind.lane()] || have.deleting || findWanted(g.wanted, have.Ref).object != nil {
			continue
		}
		action, heir := Delete, r.heir(have, existing)
		if heir.object != nil {
			action = r.toReach(heir, have)
		}
		add(action, kinds[have.Kind].deleteStep, have.Ref, have, heir)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Kind.lane(), b.Kind.lane()), cmp.Compare(a.step, b.step),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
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

// heir returns what becomes of an object that its tenant gives up and someone
// else still needs: it is relabelled, since deleting it would break their pods.
// It is zero if nobody needs the object.
func (r rules) heir(have *object, existing objects) wanted {
	for _, tenant := range r.users(have.Ref, existing) {
		if tenant != have.tenant {
			return findWanted(r.access(tenant), have.Ref)
		}
	}
	if have.Kind != ServiceAccount {
		return wanted{}
	}
	// The accounts have the same names in every install.
	boundTo := digestSubjects(subject(have.Namespace, have.Name))
	for _, other := range existing {
		if other.Kind == RoleBinding && other.Namespace == have.Namespace && other.content == boundTo &&
			other.install != "" && !r.owns(other) && !other.deleting {
			return wanted{object: have}.ownedBy(other.owner)
		}
	}
	return wanted{}
}

// users returns the tenants whose access includes the object. A tenant counts
// from its first object to its last, so the answer survives a restart.
func (r rules) users(ref Ref, existing objects) []string {
	var users []string
	for _, tenant := range slices.Compact([]string{ref.Namespace, config.DefaultTenant}) {
		if existing.hasAnyOf(r.owner(tenant)) && findWanted(r.access(tenant), ref).object != nil {
			users = append(users, tenant)
		}
	}
	return users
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

func (r rules) owner(tenant string) owner { return owner{r.install.Name, tenant} }

func (r rules) owns(o *object) bool { return o.install == r.install.Name }

func findWanted(all []wanted, ref Ref) wanted {
	for _, want := range all {
		if want.Ref == ref {
			return want
		}
	}
	return wanted{}
}
