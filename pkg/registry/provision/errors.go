package provision

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxServerWords leaves room for the fix in an error that is cut at 1 KiB.
const maxServerWords = 500

const grant = "grant the registry's account "

func failure(code lifecycle.Code, fix, format string, args ...any) error {
	return &lifecycle.Failure{Code: code, Err: fmt.Errorf(format, args...), Fix: fix}
}

// requestError is a failed request.
type requestError struct {
	verb string
	ref  Ref
	err  error
}

func (e *requestError) Unwrap() error { return e.err }

// refuser finds who refused a request, in the API server's own words.
var refuser = regexp.MustCompile(`webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+'|exceeded quota: [\w.-]+`)

func (e *requestError) Error() string {
	cause := serverWords(e.err)
	if status, ok := errors.AsType[*apierrors.StatusError](e.err); ok && e.ref.Kind == Secret {
		// Validation and webhooks may quote the data.
		cause = fmt.Sprintf("the API server answered %d, in words that may quote the data and are left out", status.Status().Code)
		if who := refuser.FindString(status.Error()); who != "" {
			cause += " (" + who + ")"
		}
	}
	return fmt.Sprintf("cannot %s %s: %s", e.verb, e.ref, cause)
}

// serverWords is the same for the same fault, because a new text means a new write of the condition.
func serverWords(err error) string {
	words := err.Error()
	if network, ok := errors.AsType[*net.OpError](err); ok {
		// Without the local port, which is new each time.
		words = "no answer from the API server: " + network.Err.Error()
	} else if kube.RefusedToBind(err) {
		// The lines that follow list every rule of the role.
		words, _, _ = strings.Cut(words, ":\n")
	}
	return text.Line(words, maxServerWords)
}

// explain gives a failed request its code and its fix. sent is the object that it was to store, if any.
func (e *requestError) explain(sent body) *lifecycle.Failure {
	f := &lifecycle.Failure{Code: lifecycle.CodePermissionMissing, Err: e}
	binding, isBinding := sent.(*rbacv1.RoleBinding)
	switch {
	case isBinding && kube.RefusedToBind(e.err):
		f.Fix = grant + bindPermission(binding.RoleRef).String()
	case isBinding && e.verb == "create" && isAbsent(e.err, e.ref):
		// Without bind, the server looks for the role, and reports its absence as the binding's.
		f.Fix = "create the " + binding.RoleRef.Kind + " and " + grant + bindPermission(binding.RoleRef).String()
	case kube.RefusedByRBAC(e.err):
		scope := Scope{Kind: e.ref.Kind}
		if e.ref.Kind == Secret {
			scope.Name = e.ref.Name
		}
		f.Fix = grant + scope.permission(e.verb).String()
	case e.namespaceGone():
		f.Code, f.Fix = lifecycle.CodeNamespaceMissing, "create the namespace"
	case e.ref.Kind.discovered != nil && kube.NotInstalled(e.err):
		return e.ref.Kind.notInstalled()
	case e.unanswered() || apierrors.IsTooManyRequests(e.err):
		f.Code = lifecycle.CodeAPIUnavailable
	case e.invalid():
		f.Code, f.Fix = lifecycle.CodeObjectInvalid, "correct the config or the labels that it uses; if a field cannot be changed, delete the object"
	default:
		f.Code, f.Fix = lifecycle.CodeAdmissionRefused, "change the config, or the policy, webhook or quota that refuses it"
	}
	return f
}

// invalid tells validation, which names a field, from an admission policy, which answers Invalid too.
func (e *requestError) invalid() bool {
	status, ok := errors.AsType[*apierrors.StatusError](e.err)
	return ok && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

func refusedByAdmission(err error) bool {
	request, ok := errors.AsType[*requestError](err)
	return ok && request.explain(nil).Code == lifecycle.CodeAdmissionRefused
}

func (e *requestError) namespaceGone() bool {
	return apierrors.HasStatusCause(e.err, corev1.NamespaceTerminatingCause) || kube.NamespaceNotFound(e.err, e.ref.Namespace)
}

// unanswered is true unless the API server clearly refused the request.
func (e *requestError) unanswered() bool {
	status, ok := errors.AsType[*apierrors.StatusError](e.err)
	return !ok || status.ErrStatus.Code >= http.StatusInternalServerError
}

func mayHaveWritten(err error) bool {
	request, ok := errors.AsType[*requestError](err)
	return ok && request.verb != "get" && request.unanswered()
}

func notOurs(want wanted) error {
	fix := fmt.Sprintf("delete it, or hand it over with: kubectl label --overwrite -n %s %s %s %s",
		want.Namespace, strings.ToLower(want.Kind.String()), want.Name, strings.ReplaceAll(labels.FormatLabels(want.Labels()), ",", " "))
	return failure(lifecycle.CodeObjectNotOurs, fix, "%s exists and is not this registry's", want.Ref)
}

// isAbsent reports whether err says that the object does not exist. A bare 404 from a proxy does not.
func isAbsent(err error, ref Ref) bool {
	_, missing := kube.Missing(err, ref.Kind.Resource().Resource)
	return missing
}

// outcome is what came of converging on a goal.
type outcome struct {
	written, repaired, deleted, kept []string
	failures                         []objectFailure
	// notNeeded is the objects that exist, and that the view lacks.
	notNeeded []Ref
	// left is the changes that were not made.
	left       []Change
	warnings   []lifecycle.Warning
	retryAfter time.Duration
}

type objectFailure struct {
	Ref
	group group
	err   error
}

func (o *outcome) fail(failed wanted, err error) {
	if request, ok := err.(*requestError); ok { //nolint:errorlint // A wrapped one is explained already.
		err = request.explain(failed.body)
	}
	o.failures = append(o.failures, objectFailure{failed.Ref, failed.group(), err})
}

func (o *outcome) failed(g group) bool {
	return slices.ContainsFunc(o.failures, func(f objectFailure) bool { return f.group == g })
}

// err gives the first failure of one part in full, and names the others.
func (o *outcome) err(profile bool) error {
	var first error
	var others []string
	for _, f := range o.failures {
		switch {
		case f.group.profile != profile:
		case first == nil:
			first = f.err
		default:
			others = append(others, f.String())
		}
	}
	if len(others) == 0 {
		return first
	}
	return fmt.Errorf("%w (also failed: %s)", first, strings.Join(others, ", "))
}

// terminating reports whether a failure says that the namespace is going or gone.
func (o *outcome) terminating(namespace string) bool {
	return slices.ContainsFunc(o.failures, func(f objectFailure) bool {
		request, ok := errors.AsType[*requestError](f.err)
		return ok && f.Namespace == namespace && request.namespaceGone()
	})
}
