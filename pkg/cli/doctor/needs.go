// Package doctor checks that a cluster gives the registry all that it needs and
// that Fission fits it, and says how to close every gap at once. It changes nothing.
//
// It is one of the service's own parts, not an API for other programs.
package doctor

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

const purposeProvision = "provision tenants"

// Need is a permission that the registry cannot do without.
type Need struct {
	kube.Permission
	// Namespace is empty for a permission that must hold in the whole cluster.
	Namespace string
	// Purpose completes "needed to".
	Purpose string
}

// Needs lists every permission of an install with TLS and leader election. The
// chart grants exactly these, and with injection the [WebhookNeeds].
func Needs(cfg config.Config, install config.Install) []Need {
	var needs []Need
	add := func(purpose, namespace string, on kube.Permission, verbs ...string) {
		for _, verb := range verbs {
			on.Verb = verb
			needs = append(needs, Need{on, namespace, purpose})
		}
	}

	add("find tenants", "", kube.Permission{Resource: "namespaces"}, "get", "list", "watch")
	add("keep the condition", "", kube.Permission{Resource: "namespaces/status"}, "patch")
	for _, permission := range provision.Permissions(cfg, install) {
		needs = append(needs, Need{permission, "", purposeProvision})
	}
	namespaced := provision.NamespacedPermissions(cfg, install)
	for _, namespace := range slices.Sorted(maps.Keys(namespaced)) {
		for _, permission := range namespaced[namespace] {
			needs = append(needs, Need{permission, namespace, purposeProvision})
		}
	}
	if cfg.EnsureNamespace.Prefix != "" {
		add("answer EnsureNamespace", "", kube.Permission{Resource: "namespaces"}, "create")
	}
	// Kubernetes keeps the Events of a cluster-scoped object there.
	add("record Events", metav1.NamespaceDefault, kube.Permission{Resource: "events"}, "create", "patch")

	add("check storagesvc's pods", install.FissionNamespace, kube.Permission{Resource: "pods"}, "list", "watch")
	add("check storagesvc's pods", install.FissionNamespace, kube.Permission{Resource: "events"}, "create", "patch")
	leases := kube.Permission{Group: coordinationv1.GroupName, Resource: "leases"}
	add("elect a leader", install.Namespace, leases, "create")
	leases.Name = install.Name
	add("elect a leader", install.Namespace, leases, "get", "update")

	add("check callers' tokens", "", kube.Permission{Group: authenticationv1.GroupName, Resource: "tokenreviews"}, "create")
	add("authorize admin calls", "", kube.Permission{Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"}, "create")
	return needs
}

// WebhookNeeds lists what an install needs beyond [Needs] if it injects pods.
func WebhookNeeds(install config.Install) []Need {
	const purpose = "bring back the pods that were refused while the registry was down"
	return []Need{
		{kube.Permission{Verb: "list", Group: appsv1.GroupName, Resource: "replicasets"}, install.FissionNamespace, purpose},
		{kube.Permission{Verb: "patch", Group: appsv1.GroupName, Resource: "replicasets/status"}, install.FissionNamespace, purpose},
	}
}
