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

// Explain adds the permission to grant to a refusal by RBAC, and returns any
// other error as it is.
func Explain(err error, needed Permission) error {
	if !refusedByRBAC(err) {
		return err
	}
	return fmt.Errorf("%w; grant the registry's account %s", err, needed)
}

// refusedByRBAC tells RBAC from quotas, admission and terminating namespaces,
// which answer 403 too. Only the message shows which it was.
func refusedByRBAC(err error) bool {
	if !apierrors.IsForbidden(err) {
		return false
	}
	message := err.Error()
	return strings.Contains(message, `" cannot `) || strings.Contains(message, "attempting to grant RBAC permissions")
}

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
