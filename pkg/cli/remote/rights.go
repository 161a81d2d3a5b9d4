package remote

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// Account is one of the chart's two ServiceAccounts for people, without the install's name.
type Account string

// The accounts.
const (
	// Viewer may read the registry's state.
	Viewer Account = "viewer"
	// Operator may also resync, and approve removals.
	Operator Account = "operator"
)

// Grant is how an administrator gives a right: by binding a role, or by a value of the chart.
type Grant struct {
	// An empty namespace means the whole cluster.
	role, namespace string
	// clusterRole is set for a ClusterRole that is bound in one namespace.
	clusterRole bool
	value       string
}

// EditIn is the binding that a tenant's developers have.
func EditIn(tenant string) Grant { return Grant{role: "edit", namespace: tenant, clusterRole: true} }

// Developers is the value that gives them their few rights outside their tenant.
func Developers(_, namespace string) Grant {
	return Grant{value: "developers.subjects", namespace: namespace}
}

// Top is the Role for the command top or, with no namespace, its ClusterRole.
func Top(install, namespace string) Grant { return Grant{role: install + "-top", namespace: namespace} }

// grant returns the Role that lets a person use the account.
func (a Account) grant(install, namespace string) Grant {
	return Grant{role: install + "-cli-" + string(a), namespace: namespace}
}

// RefusedError is a right that the kubeconfig's user lacks.
type RefusedError struct {
	// User is empty if the API server would not say.
	User   string
	Needed kube.Permission
	grant  Grant
	err    error
}

func (e *RefusedError) Error() string {
	user, where := "this kubeconfig's user", ""
	if e.User != "" {
		user = e.User
	}
	if e.grant.namespace != "" {
		where = fmt.Sprintf(" in the namespace %q", e.grant.namespace)
	}
	return fmt.Sprintf("%s lacks %s%s", user, e.Needed, where)
}

func (e *RefusedError) Unwrap() error { return e.err }

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// Command returns the kubectl command with which an administrator grants the right.
func (e *RefusedError) Command() string {
	user, subject := e.User, "--user"
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		user, subject = account, "--serviceaccount"
	} else if user == "" {
		user = "USER"
	}
	binding := e.grant.role + "-" + strings.Trim(notInAName.ReplaceAllString(strings.ToLower(user), "-"), "-")
	if e.grant.namespace == "" {
		return fmt.Sprintf("kubectl create clusterrolebinding %s --clusterrole %s %s %s", binding, e.grant.role, subject, ShellQuote(user))
	}
	kind := "--role"
	if e.grant.clusterRole {
		kind = "--clusterrole"
	}
	return fmt.Sprintf("kubectl -n %s create rolebinding %s %s %s %s %s", e.grant.namespace, binding, kind, e.grant.role, subject, ShellQuote(user))
}

// Fix says in one line how to get the right.
func (e *RefusedError) Fix() string {
	if e.grant.value != "" {
		return "ask an administrator to add you to " + e.grant.value + " in nsregistry's chart"
	}
	return "ask an administrator to run: " + e.Command()
}

// WithFix adds its fix to a [RefusedError], and returns any other error as it is.
func WithFix(err error) error {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return fmt.Errorf("%w; %s", err, refused.Fix())
	}
	return err
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote makes s one word of a command that a person will paste.
func ShellQuote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Explain turns a refusal by RBAC into a RefusedError, and says of any other error what was tried.
func (c *Cluster) Explain(ctx context.Context, err error, needed kube.Permission, role Grant) error {
	if !kube.RefusedByRBAC(err) {
		return fmt.Errorf("%s failed: %w", needed, err)
	}
	return c.Refused(ctx, err, needed, role)
}

// Refused asks the API server whom it has refused.
func (c *Cluster) Refused(ctx context.Context, err error, needed kube.Permission, role Grant) *RefusedError {
	refused := &RefusedError{Needed: needed, grant: role, err: err}
	review, err := c.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err == nil {
		refused.User = review.Status.UserInfo.Username
	}
	return refused
}
