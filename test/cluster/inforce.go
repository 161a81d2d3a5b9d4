package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// The API server authorizes and admits from caches that follow each kind in
// order. So once a marker of each kind takes effect, every earlier change has.

// AwaitRBAC waits until all earlier changes to roles and bindings are in force.
func (c *Cluster) AwaitRBAC(ctx context.Context) error {
	const namespace = metav1.NamespacePublic
	marker := metav1.ObjectMeta{Name: "marker-" + rand.String(10)}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: marker.Name}}
	allow := func(verb string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{"markers"}}}
	}
	rbac, create, remove := c.Client.RbacV1(), metav1.CreateOptions{}, metav1.DeleteOptions{}
	defer func() {
		_ = rbac.ClusterRoleBindings().Delete(ctx, marker.Name, remove)
		_ = rbac.ClusterRoles().Delete(ctx, marker.Name, remove)
		_ = rbac.RoleBindings(namespace).Delete(ctx, marker.Name, remove)
		_ = rbac.Roles(namespace).Delete(ctx, marker.Name, remove)
	}()
	_, err1 := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: marker, Rules: allow("get")}, create)
	_, err2 := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: marker, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: marker.Name},
	}, create)
	_, err3 := rbac.Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: marker, Rules: allow("list")}, create)
	_, err4 := rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: marker, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: marker.Name},
	}, create)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	return Poll(ctx, "RBAC to be in force", func(ctx context.Context) error {
		for _, verb := range []string{"get", "list"} {
			allowed, err := c.Allowed(ctx, marker.Name, authorizationv1.ResourceAttributes{Verb: verb, Resource: "markers", Namespace: namespace})
			if err != nil {
				return err
			} else if !allowed {
				return errors.New("the marker is still refused")
			}
		}
		return nil
	})
}

// Allowed asks the API server whether a user may do something.
func (c *Cluster) Allowed(ctx context.Context, user string, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &action}}
	review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// AwaitAdmission waits until all earlier changes to ValidatingAdmissionPolicies
// and their bindings are in force.
func (c *Cluster) AwaitAdmission(ctx context.Context) error {
	marker := metav1.ObjectMeta{Name: "marker-" + rand.String(10)}
	admission := c.Client.AdmissionregistrationV1()
	defer func() {
		_ = admission.ValidatingAdmissionPolicyBindings().Delete(ctx, marker.Name, metav1.DeleteOptions{})
		_ = admission.ValidatingAdmissionPolicies().Delete(ctx, marker.Name, metav1.DeleteOptions{})
	}()
	rule := admissionv1.NamedRuleWithOperations{ResourceNames: []string{marker.Name}}
	rule.Operations = []admissionv1.OperationType{admissionv1.Create}
	rule.Rule = admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}}
	_, err1 := admission.ValidatingAdmissionPolicies().Create(ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: marker,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}},
			Validations:      []admissionv1.Validation{{Expression: "false", Message: "in force"}},
		},
	}, metav1.CreateOptions{})
	_, err2 := admission.ValidatingAdmissionPolicyBindings().Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: marker,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: marker.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}, metav1.CreateOptions{})
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return Poll(ctx, "admission policies to be in force", func(ctx context.Context) error {
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Create(ctx, &corev1.ConfigMap{ObjectMeta: marker}, dryRun)
		switch {
		case err == nil:
			return errors.New("the marker is still admitted")
		case strings.Contains(err.Error(), "in force"):
			return nil
		}
		return fmt.Errorf("create the marker: %w", err)
	})
}
