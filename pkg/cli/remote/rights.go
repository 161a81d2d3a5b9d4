package remote

import (
	"context"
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

// grant is a role of the chart. An empty namespace makes it a ClusterRole.
type grant struct{ role, namespace string }

// grant returns the Role that lets a person use the account.
func (a Account) grant(install, namespace string) grant {
	return grant{role: install + "-cli-" + string(a), namespace: namespace}
}

// RefusedError is a right that the kubeconfig's user lacks.
type RefusedError struct {
	// User is empty if the API server would not say.
	User   string
	Needed kube.Permission
	grant  grant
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
	return fmt.Sprintf("kubectl -n %s create rolebinding %s --role %s %s %s", e.grant.namespace, binding, e.grant.role, subject, ShellQuote(user))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote makes s one word of a command that a person will paste.
func ShellQuote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// explain turns a refusal by RBAC into a RefusedError, and says of any other error what was tried.
func (c *Cluster) explain(ctx context.Context, err error, needed kube.Permission, role grant) error {
	if !kube.RefusedByRBAC(err) {
		return fmt.Errorf("%s failed: %w", needed, err)
	}
	refused := &RefusedError{Needed: needed, grant: role, err: err}
	review, err := c.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err == nil {
		refused.User = review.Status.UserInfo.Username
	}
	return refused
}
