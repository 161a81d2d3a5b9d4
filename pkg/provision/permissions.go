package provision

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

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

func (k *Kind) permission(verb string) kube.Permission {
	return kube.Permission{Verb: verb, Group: k.Resource().Group, Resource: k.plural}
}

func bindPermission(role string) kube.Permission {
	return kube.Permission{Verb: "bind", Group: rbacv1.GroupName, Resource: "clusterroles", Name: role}
}
