package provision

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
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
	// Keep marks an object that is no longer wanted and may hold data, instead of deleting it.
	Keep Action = "keep"
	// Revert takes our fields off the account default, which is Kubernetes' own.
	Revert Action = "revert"
	// Unbind empties the subjects of a deleted binding that a finalizer holds.
	Unbind Action = "unbind"
	// Blocked writes nothing: someone else's object has the name, or ours cannot be made yet.
	Blocked Action = "blocked"
)

// Prunes reports whether the action gives up an object that is no longer wanted.
func (a Action) Prunes() bool { return a == Delete || a == Keep || a == Revert }

// Change is one difference between a tenant's objects and what they should be.
type Change struct {
	Action Action
	Ref
	// Differences is set by Preview, for templates, copies and keys.
	Differences []Difference

	// have is nil for Create, and want is zero for an action that prunes.
	have *object
	want wanted
	// A change waits for the lower steps of its group.
	group group
	step  int
}

// Problem says why a change is Blocked, as a lifecycle.Failure.
func (c Change) Problem() error {
	switch {
	case c.want.err != nil:
		return c.want.err
	case c.have.Install != c.want.Install:
		return notOurs(c.want)
	case c.have.foreign && c.have.controlled:
		return failure(lifecycle.CodeObjectNotOurs, "delete it, or remove its controller from its ownerReferences", "%s differs from its template, and another controller owns it", c.Ref)
	default:
		return failure(lifecycle.CodeObjectInvalid, "save what it holds, and delete it", "%s differs in a field that cannot be changed, and may hold data", c.Ref)
	}
}

// goal is all that a tenant should have. Revoking is the goal of having nothing.
type goal struct {
	tenant  string
	profile *config.Profile
	// profileUnknown leaves the profile's objects as they are. Only the bindings that exist follow the labels.
	profileUnknown bool
	wanted         []wanted
	// master is the Secret of Fission's internalAuth, or nil if tenants get nothing of it.
	master *corev1.Secret
	// beforeFission is true of a static tenant while Fission may not be installed yet.
	beforeFission bool
	// unreadable are the retired scopes of which objects may remain unseen.
	unreadable []Scope
	// unrecorded says why the record lacks the config's scopes. None of their objects is created then.
	unrecorded error
}

// defers reports whether an object waits for Fission's chart. Helm refuses to install
// over an object that we made, and there are no keys before it has made the master.
func (g goal) defers(want wanted, existing objects) bool {
	rendered := want.Kind == ServiceAccount && want.givesAccess() || want.Kind == Secret && want.Name == fission.MasterSecret
	problem, _ := errors.AsType[*lifecycle.Failure](want.err)
	awaitsMaster := want.holdsKeys() && problem != nil && problem.Code == lifecycle.CodeSourceMissing
	return g.beforeFission && (rendered || awaitsMaster) && existing.find(want.Ref) == nil
}

// changes returns what takes the existing objects to the goal, in order. It
// makes every decision of Provision, Revoke and Preview.
func (r rules) changes(g goal, existing objects) []Change {
	changes := append(r.writes(g, existing), r.removals(g, existing)...)
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.group.name, b.group.name), cmp.Compare(a.step, b.step),
			cmp.Compare(b.Kind.deleteStep, a.Kind.deleteStep), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return changes
}

// writes returns the changes to what the tenant should have.
func (r rules) writes(g goal, existing objects) []Change {
	var changes []Change
	for _, want := range g.wanted {
		if want.Kind == Secret && want.Name == fission.KeysSecret && want.err == nil && g.master != nil {
			want = r.withInstallWideKeys(want, g, existing)
		}
		have := existing.find(want.Ref)
		// What default shares with a namespace's own tenant is that tenant's to keep.
		shared := have != nil && have.Namespace != g.tenant && have.Owner == r.owner(have.Namespace) && !have.mislabelled
		switch {
		case g.defers(want, existing), g.profileUnknown && want.templateBinding() && have == nil, shared && want.Kind == ServiceAccount:
			continue
		case shared:
			want = want.ownedBy(have.Owner)
		case want.Kind == ServiceAccount && want.shared() && want.Namespace == g.tenant:
			want = r.withPullSecrets(want, g, existing)
		case want.Kind == LimitRange && !want.template:
			want = r.withOthersDefaults(want, existing)
		}
		step := want.Kind.writeStep
		if want.err != nil {
			step = 0 // Its name may be unknown, so it holds up every deletion of its group.
		}
		if action := r.toReach(want, have); action != "" {
			changes = append(changes, Change{Action: action, Ref: want.Ref, have: have, want: want, group: want.group(), step: step})
		}
	}
	return changes
}

// removals returns the changes to what the tenant should no longer have.
func (r rules) removals(g goal, existing objects) []Change {
	var changes []Change
	for _, have := range existing {
		if have.Owner != r.owner(g.tenant) || have.spent() || g.profileUnknown && have.group().profile && !have.templateBinding() {
			continue
		}
		// A binding whose template the labels no longer fill in would keep its old subjects.
		if want := findWanted(g.wanted, have.Ref); want.object != nil && (want.err == nil || !have.templateBinding()) {
			continue
		}
		change := Change{Action: Delete, Ref: have.Ref, have: have, want: r.handOver(have, existing), group: have.group(), step: have.Kind.deleteStep}
		switch {
		case change.want.object != nil:
			change.Action = Update
		case have.deleting:
			change.Action = Unbind
		case have.keeps:
			change.Action = Keep
		case have.isDefaultAccount():
			change.Action = Revert
		}
		if have.templateBinding() {
			change.step = 0
		}
		changes = append(changes, change)
	}
	return changes
}

// toReach returns the action that makes have into want, or "" if none is due.
func (r rules) toReach(want wanted, have *object) Action {
	switch {
	case want.err != nil:
		return Blocked
	case have == nil:
		return Create
	case want.once && r.owns(have) && !have.mislabelled && !have.foreign && (have.kept || !have.once):
		return Update
	case want.once, want.Kind.OnNamespace() && have.content == want.content:
		return ""
	case !r.owns(have):
		return toTakeOver(want, have)
	case have.matches(want.object) && (have.annotated && !have.foreign || have.foreign && have.controlled):
		return ""
	case have.foreign && have.controlled, have.fixed != want.fixed && (have.keeps || have.foreign):
		return Blocked
	case have.fixed == want.fixed:
		return Update
	case have.deleting && have.grants:
		return Unbind
	default:
		return Replace
	}
}

// toTakeOver returns what to do when someone else's object has a name that the config gives.
func toTakeOver(want wanted, have *object) Action {
	switch {
	case want.Kind.OnNamespace(), want.isDefaultAccount() && have.Install == "":
		return Update
	// Its name starts with the install's. A tenant may write policies, and must not get rid of ours by taking that name.
	case want.Kind == NetworkPolicy && !want.template && !have.controlled:
		return Update
	// Fission's chart or another install may have made these first.
	case have.Kind == ServiceAccount && !want.template, have.holdsKeys() && have.content == want.content:
		return ""
	default:
		return Blocked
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
