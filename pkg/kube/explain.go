package kube

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Permission is one right in RBAC's terms.
type Permission struct {
	Verb string
	// Group is empty for the core group.
	Group string
	// Resource may name a subresource, as in "namespaces/status".
	Resource string
	// Name, if set, is the one object that the right is for.
	Name string
}

// String gives, for example, `bind on clusterroles.rbac.authorization.k8s.io "nsregistry-router"`.
func (p Permission) String() string {
	s := p.Verb + " on " + p.Resource
	if p.Group != "" {
		s += "." + p.Group
	}
	if p.Name != "" {
		s += fmt.Sprintf(" %q", p.Name)
	}
	return s
}

// RBAC's refusals have no reason or cause of their own, so only these words tell
// them from those of quotas, admission and terminating namespaces.
const (
	refusedVerb  = `" cannot `
	refusedGrant = "attempting to grant RBAC permissions not currently held"
)

// Explain adds the permission to grant to a refusal by RBAC, and returns any
// other error as it is.
func Explain(err error, needed Permission) error {
	if !RefusedByRBAC(err) {
		return err
	}
	// A refusal to bind goes on to list every rule of the role.
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && RefusedToBind(err) {
		short := *refusal
		words, _, _ := strings.Cut(short.Error(), refusedGrant)
		short.ErrStatus.Message = words + refusedGrant
		err = &short
	}
	return fmt.Errorf("%w; grant the registry's account %s", err, needed)
}

// RefusedByRBAC reports whether the API server refused a request for want of a permission.
func RefusedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && (strings.Contains(err.Error(), refusedVerb) || RefusedToBind(err))
}

// RefusedToBind reports whether RBAC refused a binding because its writer may not grant the role.
func RefusedToBind(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), refusedGrant)
}

// NotInstalled reports whether a list failed because the cluster has no such kind.
func NotInstalled(err error) bool { return apierrors.IsNotFound(err) }

// Missing returns the name of the object of a resource that the API server itself
// said does not exist. A 404 from a proxy in front of it is no evidence.
func Missing(err error, resource string) (name string, ok bool) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(refusal) || apierrors.IsUnexpectedServerError(refusal) {
		return "", false
	}
	details := refusal.Status().Details
	if details == nil || details.Kind != resource {
		return "", false
	}
	return details.Name, true
}

// NamespaceNotFound reports whether that very namespace is Missing.
func NamespaceNotFound(err error, name string) bool {
	missing, ok := Missing(err, "namespaces")
	return ok && missing == name
}
