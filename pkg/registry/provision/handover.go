package provision

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// Claim returns the ServiceAccount that a binding keeps in use, and for whom.
// The accounts have the same names in every install, and deleting one voids its
// pods' tokens. So an install that leaves relabels a claimed account instead.
func Claim(binding *rbacv1.RoleBinding) (account Ref, by Owner, ok bool) {
	return summarize(RoleBinding, binding.DeepCopy()).claimed()
}

func (o *object) claimed() (account Ref, by Owner, ok bool) {
	if o.claim == 0 || o.Install == "" || o.deleting || o.mislabelled {
		return Ref{}, Owner{}, false
	}
	return Ref{ServiceAccount, o.Namespace, podAccounts[o.claim-1].name}, o.Owner, true
}

// claimOf looks only in the binding's own namespace, since tenants can label their bindings as they like.
func claimOf(binding *rbacv1.RoleBinding) uint8 {
	for i, account := range podAccounts {
		if slices.Contains(binding.Subjects, subject(binding.Namespace, account.name)) {
			return uint8(i + 1)
		}
	}
	return 0
}

// handOver returns what becomes of an object that its tenant gives up and
// another tenant or install still needs. It is zero if nobody does.
func (r rules) handOver(have *object, existing objects) wanted {
	for _, tenant := range r.users(have.Ref, existing) {
		if tenant != have.Tenant {
			return wanted{object: have}.ownedBy(r.owner(tenant))
		}
	}
	for _, other := range existing {
		if account, by, ok := other.claimed(); ok && account == have.Ref && !r.owns(other) {
			return wanted{object: have}.ownedBy(by)
		}
	}
	return wanted{}
}

// users returns the tenants whose access includes the object. A tenant counts
// from its first object to its last, so the answer survives a restart.
func (r rules) users(ref Ref, existing objects) []string {
	var users []string
	for _, tenant := range slices.Compact([]string{ref.Namespace, config.DefaultTenant}) {
		if existing.hasAnyOf(r.owner(tenant)) && (findWanted(r.access(tenant), ref).object != nil || slices.Contains(r.keyRefs(tenant), ref)) {
			users = append(users, tenant)
		}
	}
	return users
}
