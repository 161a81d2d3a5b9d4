package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// checkRights finds what a newer Fission needs in a tenant and our roles lack. Fission's
// chart shows that by the Roles that it makes in its default namespace.
func (in *inspection) checkRights(ctx context.Context, client kubernetes.Interface, executor deployed.Deployment) error {
	namespace := executor.DefaultNamespace()
	theirs, err := rulesByAccount(ctx, client, namespace, in.options.Install.FissionNamespace)
	if apierrors.IsForbidden(err) {
		in.add(TopicRights, Warning, "Fission's rights were not compared: this kubeconfig may not list Roles and RoleBindings in "+namespace,
			"Run doctor as an administrator.")
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read Fission's Roles in %s: %w", namespace, err)
	}
	for _, component := range in.Components {
		known, isFissions := fission.FindComponent(component.Name)
		if !isFissions {
			continue
		}
		// The installed role also has extraRules. Another check reports one that cannot be read.
		ours, err := client.RbacV1().ClusterRoles().Get(ctx, in.options.Install.RoleName(component.Name), metav1.GetOptions{})
		if err != nil {
			continue
		}
		lacking, names := newRules(theirs[component.ServiceAccount], func(resource schema.GroupResource) bool {
			return known.Knows(resource) || slices.ContainsFunc(ours.Rules, func(rule rbacv1.PolicyRule) bool { return covers(rule, resource) })
		})
		if len(lacking) > 0 {
			rules, _ := json.Marshal(lacking) // It holds only strings.
			in.add(TopicRights, Wrong,
				fmt.Sprintf("Fission's chart gives %s rights to %s, which it lacks in the tenants", component.Name, strings.Join(names, ", ")),
				fmt.Sprintf("Upgrade nsregistry, or add these to components.%s.extraRules in its chart: %s", component.Name, rules))
		}
	}
	return nil
}

// rulesByAccount returns what Roles grant in a namespace to the accounts of another.
func rulesByAccount(ctx context.Context, client kubernetes.Interface, namespace, accountsIn string) (map[string][]rbacv1.PolicyRule, error) {
	bindings, err := client.RbacV1().RoleBindings(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	roles, err := client.RbacV1().Roles(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	rules := map[string][]rbacv1.PolicyRule{}
	for _, binding := range bindings.Items {
		i := slices.IndexFunc(roles.Items, func(role rbacv1.Role) bool { return role.Name == binding.RoleRef.Name })
		for _, subject := range binding.Subjects {
			if i >= 0 && binding.RoleRef.Kind == "Role" && subject.Kind == kindServiceAccount && subject.Namespace == accountsIn {
				rules[subject.Name] = append(rules[subject.Name], roles.Items[i].Rules...)
			}
		}
	}
	return rules, nil
}

// newRules returns a rule for each resource in rules that is not known, and their names.
func newRules(rules []rbacv1.PolicyRule, known func(schema.GroupResource) bool) (lacking []rbacv1.PolicyRule, names []string) {
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, name := range rule.Resources {
				if resource := (schema.GroupResource{Group: group, Resource: name}); !known(resource) {
					lacking = append(lacking, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{name}, Verbs: rule.Verbs})
					names = append(names, resource.String())
				}
			}
		}
	}
	slices.Sort(names)
	return lacking, slices.Compact(names)
}

func covers(rule rbacv1.PolicyRule, resource schema.GroupResource) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, rbacv1.ResourceAll)
	}
	return has(rule.APIGroups, resource.Group) && has(rule.Resources, resource.Resource)
}
