package doctor

import (
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const accountPrefix = "system:serviceaccount:"

// subject is the user that the registry runs as.
type subject struct {
	user string
	// self is true if the kubeconfig is that user's, who may always ask about itself.
	self bool
}

func whoAmI(ctx context.Context, client kubernetes.Interface) (string, error) {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("cannot ask the API server whose kubeconfig this is: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}

// rbac returns the subject as a binding names it.
func (s subject) rbac() rbacv1.Subject {
	if account, ok := strings.CutPrefix(s.user, accountPrefix); ok {
		namespace, name, _ := strings.Cut(account, ":")
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	return rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: s.user}
}

// has asks the API server's authorizers, so it also sees rights that RBAC does not give.
func (s subject) has(ctx context.Context, client kubernetes.Interface, need Need) (bool, error) {
	resource, subresource, _ := strings.Cut(need.Resource, "/")
	attributes := &authorizationv1.ResourceAttributes{
		Verb: need.Verb, Group: need.Group, Resource: resource, Subresource: subresource, Name: need.Name, Namespace: need.Namespace,
	}
	if s.self {
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}
	review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: attributes,
			User:               s.user,
			// The groups that authentication would add; a binding may name one.
			Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + s.rbac().Namespace},
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
