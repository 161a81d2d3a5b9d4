package provision

import (
	"iter"
	"maps"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// objects is the handful of objects that bear on one tenant.
type objects []*object

func (all objects) find(ref Ref) *object {
	for _, o := range all {
		if o.Ref == ref {
			return o
		}
	}
	return nil
}

// hasAnyOf reports whether the objects show a tenant. Of the mislabelled ones, only a
// binding does, so that the access which it gives is ended wherever it turns up.
func (all objects) hasAnyOf(who Owner) bool {
	return slices.ContainsFunc(all, func(o *object) bool { return o.Owner == who && !o.spent() && (!o.mislabelled || o.Kind == RoleBinding) })
}

// spent is true of an object that leaves nothing to take away: it is someone else's,
// is kept, or only waits for a finalizer and grants nothing meanwhile.
func (o *object) spent() bool { return o.foreign || o.kept || o.deleting && !o.grants }

// index holds objects so that no lookup grows with the number of tenants.
type index struct {
	rules       rules
	byNamespace map[string]objects
	// podNamespaces are the other namespaces that hold objects of default's, also
	// from a time when its pods ran elsewhere.
	podNamespaces map[string]bool
}

func newIndex(r rules) index {
	return index{rules: r, byNamespace: map[string]objects{}, podNamespaces: map[string]bool{}}
}

func (x index) clone() index {
	return index{rules: x.rules, byNamespace: maps.Clone(x.byNamespace), podNamespaces: maps.Clone(x.podNamespaces)}
}

func (x index) get(ref Ref) *object {
	return x.byNamespace[ref.Namespace].find(ref)
}

// set stores o under ref, or removes what is there if o is nil. It leaves the
// old slice as it was, for whoever still reads it.
func (x index) set(ref Ref, o *object) {
	old := x.byNamespace[ref.Namespace]
	updated := make(objects, 0, len(old)+1)
	for _, other := range old {
		if other.Ref != ref {
			updated = append(updated, other)
		}
	}
	if o != nil {
		updated = append(updated, o)
	}
	x.byNamespace[ref.Namespace] = updated
	if len(updated) == 0 {
		delete(x.byNamespace, ref.Namespace)
	}
	if ref.Namespace != config.DefaultTenant && updated.hasAnyOf(x.rules.owner(config.DefaultTenant)) {
		x.podNamespaces[ref.Namespace] = true
	} else {
		delete(x.podNamespaces, ref.Namespace)
	}
}

// tenants yields each tenant that has an object of ours.
func (x index) tenants() iter.Seq[string] {
	return func(yield func(string) bool) {
		// All of default's objects may be elsewhere.
		if x.around(config.DefaultTenant).hasAnyOf(x.rules.owner(config.DefaultTenant)) && !yield(config.DefaultTenant) {
			return
		}
		for namespace, existing := range x.byNamespace {
			if namespace != config.DefaultTenant && existing.hasAnyOf(x.rules.owner(namespace)) && !yield(namespace) {
				return
			}
		}
	}
}

// around returns the objects of the tenant and of those it shares a namespace with.
func (x index) around(tenant string) objects {
	if !x.rules.sharesPodNamespace(tenant) {
		return x.byNamespace[tenant]
	}
	namespaces := maps.Clone(x.podNamespaces)
	for _, namespace := range []string{config.DefaultTenant, x.rules.config.FunctionNamespace, x.rules.config.BuilderNamespace} {
		namespaces[namespace] = true
	}
	var all objects
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		all = append(all, x.byNamespace[namespace]...)
	}
	return all
}
