package provision

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// Permissions returns the cluster-wide rights that provisioning takes. Those of
// Kinds are among them even with no profile, to prune a dropped one.
func Permissions(cfg config.Config, install config.Install) []kube.Permission {
	var permissions []kube.Permission
	r := newRules(cfg, install)
	var scopes []Scope
	for _, kind := range Kinds() {
		scopes = append(scopes, Scope{Kind: kind})
	}
	for _, scope := range append(scopes, r.scopes()...) {
		verbs := []string{"get", "list", "watch", "create", "patch", "delete"}
		if scope.Kind.OnNamespace() {
			verbs = []string{"patch"}
		}
		for _, verb := range verbs {
			permissions = appendNew(permissions, scope.permission(verb))
		}
	}
	if copies, watched := r.masterCopies(); watched {
		for _, verb := range []string{"get", "list", "watch", "delete"} {
			permissions = appendNew(permissions, copies.permission(verb))
		}
	}
	for _, role := range install.RoleNames(cfg) {
		permissions = append(permissions, bindPermission(rbacv1.RoleRef{Kind: "ClusterRole", Name: role}))
	}
	for _, profile := range cfg.Profiles {
		for _, template := range profile.Objects {
			if r.kindOf(template) == RoleBinding {
				role, _, _ := unstructured.NestedStringMap(renderSample(template).Object, "roleRef") // The config has checked it.
				permissions = appendNew(permissions, bindPermission(rbacv1.RoleRef{Kind: role["kind"], Name: role["name"]}))
			}
		}
	}
	return permissions
}

// NamespacedPermissions returns, by namespace, the rights to read the sources and to record the kinds in use.
func NamespacedPermissions(cfg config.Config, install config.Install) map[string][]kube.Permission {
	r, record := newRules(cfg, install), Scope{ConfigMap, RecordName(install)}
	permissions := map[string][]kube.Permission{install.Namespace: {record.permission("get")}}
	if len(r.scopes()) > 0 {
		permissions[install.Namespace] = append(permissions[install.Namespace], record.permission("create"), record.permission("patch"))
	}
	for _, source := range r.sources() {
		for _, verb := range []string{"get", "list", "watch"} {
			permissions[source.Namespace] = append(permissions[source.Namespace], Scope{source.Kind, source.Name}.permission(verb))
		}
	}
	return permissions
}

func (s Scope) permission(verb string) kube.Permission {
	if verb == "create" {
		s.Name = "" // RBAC cannot limit it to a name.
	}
	resource := s.Kind.Resource()
	return kube.Permission{Verb: verb, Group: resource.Group, Resource: resource.Resource, Name: s.Name}
}

func bindPermission(role rbacv1.RoleRef) kube.Permission {
	return kube.Permission{Verb: "bind", Group: rbacv1.GroupName, Resource: englishPlural(strings.ToLower(role.Kind)), Name: role.Name}
}
