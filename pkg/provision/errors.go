package provision

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxServerWords leaves room for the fix in an error that is cut at 1 KiB.
const maxServerWords = 500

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

// Error is the same for the same fault, because a new text means a new write of the condition.
func (e *requestError) Error() string {
	cause := e.err.Error()
	if network, ok := errors.AsType[*net.OpError](e.err); ok {
		// Without the local port, which is new each time.
		cause = "no answer from the API server: " + network.Err.Error()
	} else if kube.RefusedToBind(e.err) {
		// The lines that follow list every rule of the role.
		cause, _, _ = strings.Cut(cause, ":\n")
	}
	return fmt.Sprintf("cannot %s %s: %s", e.verb, e.ref, text.Line(cause, maxServerWords))
}

// explain gives a failed request about o its code and its fix.
func (e *requestError) explain(o *object) error {
	const grant = "grant the registry's account "
	f := &lifecycle.Failure{Code: lifecycle.CodePermissionMissing, Err: e}
	_, noBinding := kube.Missing(e.err, RoleBinding.plural)
	switch {
	case kube.RefusedToBind(e.err):
		f.Fix = grant + bindPermission(o.Name).String()
	case noBinding && e.verb == "create":
		// Without bind, the server looks for the role, and reports its absence as the binding's.
		f.Fix = "create the ClusterRole and " + grant + bindPermission(o.Name).String()
	case kube.RefusedByRBAC(e.err):
		f.Fix = grant + o.Kind.permission(e.verb).String()
	case e.namespaceGone():
		f.Code, f.Fix = lifecycle.CodeProvisioningFailed, "create the namespace"
	case e.unanswered() || apierrors.IsTooManyRequests(e.err):
		f.Code = lifecycle.CodeAPIUnavailable
	default:
		f.Code, f.Fix = lifecycle.CodeAdmissionRefused, "change the config, or the policy, webhook or quota that refuses it"
	}
	return f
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
func (p *Provisioner) isAbsent(err error, ref Ref) bool {
	_, missing := kube.Missing(err, ref.Kind.plural)
	return missing
}

// outcome is what came of converging on a goal.
type outcome struct {
	written  []string
	failures []objectFailure
}

type objectFailure struct {
	*object
	err error
}

func (o *outcome) fail(failed *object, err error) {
	if request, ok := err.(*requestError); ok { //nolint:errorlint // A wrapped one is explained already.
		err = request.explain(failed)
	}
	o.failures = append(o.failures, objectFailure{failed, err})
}

func (o *outcome) failed(g group) bool {
	return slices.ContainsFunc(o.failures, func(f objectFailure) bool { return f.group() == g })
}

// err gives the first failure of one part in full, and names the others.
func (o *outcome) err(profile bool) error {
	var first error
	var others []string
	for _, f := range o.failures {
		switch {
		case f.group().profile != profile:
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
