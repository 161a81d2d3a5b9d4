package provision

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// Kind is a kind of object that the registry makes for tenants.
type Kind uint8

// The kinds, in the order in which changes to them are listed.
const (
	ServiceAccount Kind = iota
	RoleBinding
	LimitRange
	ResourceQuota
	NetworkPolicy
)

// Kinds returns every kind, in an order that is safe for deleting.
func Kinds() []Kind {
	return []Kind{RoleBinding, ServiceAccount, ResourceQuota, LimitRange, NetworkPolicy}
}

// A lane is a group of kinds whose changes depend on each other. A failure
// stops its own lane and no other.
type lane uint8

const (
	accessLane lane = iota
	limitsLane
	policyLane
	laneCount
)

var kinds = [...]struct {
	name     string
	resource schema.GroupVersionResource
	empty    runtime.Object
	lane     lane
	// writeStep and deleteStep order the lane. What is new comes before what it
	// replaces goes, and a quota never stands without its LimitRange.
	writeStep, deleteStep int
}{
	ServiceAccount: {"ServiceAccount", corev1.SchemeGroupVersion.WithResource("serviceaccounts"), &corev1.ServiceAccount{}, accessLane, 0, 2},
	RoleBinding:    {"RoleBinding", rbacv1.SchemeGroupVersion.WithResource("rolebindings"), &rbacv1.RoleBinding{}, accessLane, 0, 1},
	LimitRange:     {"LimitRange", corev1.SchemeGroupVersion.WithResource("limitranges"), &corev1.LimitRange{}, limitsLane, 0, 2},
	ResourceQuota:  {"ResourceQuota", corev1.SchemeGroupVersion.WithResource("resourcequotas"), &corev1.ResourceQuota{}, limitsLane, 1, 1},
	NetworkPolicy:  {"NetworkPolicy", networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), &networkingv1.NetworkPolicy{}, policyLane, 0, 1},
}

func (k Kind) String() string { return kinds[k].name }

// Resource returns where the API server keeps objects of the kind.
func (k Kind) Resource() schema.GroupVersionResource { return kinds[k].resource }

func (k Kind) lane() lane { return kinds[k].lane }

// watchedByName is true of the kinds whose names no config can change, so
// that the caches hold others' objects of those names too. The other kinds are
// watched by label, and only a live read shows what is in their way.
func (k Kind) watchedByName() bool {
	return k != RoleBinding && k != NetworkPolicy
}

func (k Kind) client(client kubernetes.Interface) rest.Interface {
	switch k.Resource().Group {
	case rbacv1.GroupName:
		return client.RbacV1().RESTClient()
	case networkingv1.GroupName:
		return client.NetworkingV1().RESTClient()
	default:
		return client.CoreV1().RESTClient()
	}
}

func (k Kind) permission(verb string) kube.Permission {
	return kube.Permission{Verb: verb, Group: k.Resource().Group, Resource: k.Resource().Resource}
}

func bindPermission(role string) kube.Permission {
	return kube.Permission{Verb: "bind", Group: rbacv1.GroupName, Resource: "clusterroles", Name: role}
}

// Permissions returns the cluster-wide rights that provisioning takes. A
// profile's kinds are among them even with no profile, to prune a dropped one.
func Permissions(cfg config.Config, install config.Install) []kube.Permission {
	var permissions []kube.Permission
	for _, kind := range Kinds() {
		for _, verb := range []string{"get", "list", "watch", "create", "patch", "delete"} {
			permissions = append(permissions, kind.permission(verb))
		}
	}
	for _, role := range install.RoleNames(cfg) {
		permissions = append(permissions, bindPermission(role))
	}
	return permissions
}
