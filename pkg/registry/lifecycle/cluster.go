package lifecycle

import (
	"slices"
	"time"
)

// Namespace is what discovery sees of a Kubernetes Namespace.
type Namespace struct {
	Name string
	// UID is empty if the namespace does not exist.
	UID UID
	// Labels is shared and never modified.
	Labels map[string]string
	// Selected is true if it is static, or matches the selector and is not protected.
	Selected bool
	// Suspended is true if it has the label that suspends it, and is not static.
	Suspended   bool
	Terminating bool
	// Condition is ours as stored on the Namespace, or the zero value.
	Condition Condition
	// OtherManager is the latest field manager of the status that is not ours.
	OtherManager string
}

// Objects is what exists in the cluster for one tenant.
type Objects struct {
	// Any is true if at least one object of ours carries the tenant's name.
	Any bool
	// Stray is true if all of those are bindings that were made for another
	// namespace. They must go, and do not show that this one was ever served.
	Stray bool
	// Bound lists the components whose own access is complete.
	Bound []string
}

// Provisioning asks for a tenant's objects to be made as they should be.
type Provisioning struct {
	Name string
	UID  UID
	// Labels are the last that selected the tenant, or nil to leave its profile's objects as they are.
	Labels map[string]string
	// Unselected is true while the tenant waits for its removal. It keeps its profile
	// meanwhile, but who has access follows CurrentLabels.
	Unselected    bool
	CurrentLabels map[string]string
	// Access and Profile say which parts to work on.
	Access, Profile bool
	// Prune names the Surplus objects that may now be deleted.
	Prune []string
	// Attempted is true if an earlier attempt has reported its Surplus, as Reported. The
	// config is read only at the start, so any further surplus comes from the labels.
	Attempted bool
	Reported  []Surplus
	// BeforeFission is true until a component connects. Until then, what Fission's
	// chart would create is left for it.
	BeforeFission bool
}

// Prunes reports whether the attempt may give up an object. Access that a
// change of labels has taken away ends at once, with no grace and no brake.
func (p Provisioning) Prunes(s Surplus) bool {
	return slices.Contains(p.Prune, s.Object) || s.Binding && p.Attempted && !slices.Contains(p.Reported, s)
}

// Surplus is an object of ours that the config no longer wants. The brake
// decides when it is deleted.
type Surplus struct {
	// Object is named as in Provisioned.Written.
	Object string
	// Access is true for an object of the access part, such as a dropped component's binding.
	Access bool
	// Binding is true for the RoleBinding of a template.
	Binding bool
}

// Provisioned is the outcome of a Provisioning. A part that was not asked for
// has a nil error.
type Provisioned struct {
	AccessErr, ProfileErr error
	// Profile names the profile that applies to the tenant, if one does.
	Profile string
	// Terminating is true if the API server said that the tenant's own
	// namespace is being deleted or is gone. That is no failure: the watch is
	// about to report it.
	Terminating bool
	// Interrupted is true if a slow attempt was cut short to free its worker.
	Interrupted bool
	// Deferred is true if something was left out because of BeforeFission.
	Deferred bool
	// Bound lists the components whose own access is complete, whichever parts
	// were asked for.
	Bound []string
	// Written names each object that was created, changed or deleted, such as
	// "RoleBinding team-a/nsregistry-router".
	Written []string
	// Repaired is the part of Written that undid someone else's change.
	Repaired []string
	// Deleted and Kept are the parts of Written that were surplus. What may contain data is kept.
	Deleted, Kept []string
	// Surplus and Warnings are all that stand, sorted, whichever parts were asked for.
	Surplus  []Surplus
	Warnings []Warning
	// RetryAfter, if set, asks for another attempt although nothing failed.
	RetryAfter time.Duration
}

// wanted reports whether the namespace should be a tenant.
func (ns Namespace) wanted() bool {
	return ns.UID != "" && ns.Selected && !ns.Terminating
}
