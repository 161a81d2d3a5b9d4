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
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxServerWords leaves room for the fix in an error that is cut at 1 KiB.
const maxServerWords = 500

// requestError is a failed request. Its text is the same for the same fault,
// because a new text means a new write of the tenant's condition.
type requestError struct {
	verb string
	ref  Ref
	err  error
}

func (e *requestError) Unwrap() error { return e.err }

func (e *requestError) Error() string {
	cause := e.err
	if status, ok := errors.AsType[*apierrors.StatusError](cause); ok {
		needed, short := e.ref.Kind.permission(e.verb), *status
		// The refusal to bind goes on to list every rule of the role.
		if words, _, cut := strings.Cut(status.Error(), " not currently held"); cut {
			needed, short.ErrStatus.Message = bindPermission(e.ref.Name), words+" not currently held"
		}
		short.ErrStatus.Message = text.Line(short.Error(), maxServerWords)
		cause = kube.Explain(&short, needed)
		// Without bind, the server looks for the role, and reports its absence as the binding's.
		if e.verb == "create" && e.ref.Kind == RoleBinding && isAbsent(status, e.ref) {
			cause = fmt.Errorf("%w; create the ClusterRole and grant the registry's account %s", cause, bindPermission(e.ref.Name))
		}
	} else if network, ok := errors.AsType[*net.OpError](cause); ok {
		// Without the local port, which is new each time.
		cause = fmt.Errorf("no answer from the API server: %w", network.Err)
	}
	return fmt.Sprintf("cannot %s %s: %v", e.verb, e.ref, cause)
}

func (r rules) inTheWay(want wanted) error {
	return fmt.Errorf("%s exists and is not this registry's; delete it, or hand it over with: kubectl label --overwrite -n %s %s %s %s",
		want.Ref, want.Namespace, strings.ToLower(want.Kind.String()), want.Name,
		strings.ReplaceAll(labels.FormatLabels(want.labels()), ",", " "))
}

// isAbsent reports whether err says that the object does not exist. A bare 404
// from a proxy does not.
func isAbsent(err error, ref Ref) bool {
	return isNotFound(err, ref.Kind.Resource().Resource)
}

func isNotFound(err error, resource string) bool {
	_, missing := kube.Missing(err, resource)
	return missing
}

// mayHaveWritten is true of a request that the API server did not clearly refuse.
func mayHaveWritten(err error) bool {
	request, ok := errors.AsType[*requestError](err)
	if !ok || request.verb == "get" {
		return false
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return !ok || status.ErrStatus.Code >= http.StatusInternalServerError
}

// outcome is what came of converging on a goal.
type outcome struct {
	written  []string
	failures [laneCount][]failure
}

type failure struct {
	Ref
	err error
}

func (o *outcome) wrote(ref Ref) {
	if name := ref.String(); !slices.Contains(o.written, name) {
		o.written = append(o.written, name)
	}
}

func (o *outcome) fail(ref Ref, err error) {
	lane := ref.Kind.lane()
	o.failures[lane] = append(o.failures[lane], failure{ref, err})
}

// err gives the first failure of the lanes in full, and names the others.
func (o *outcome) err(lanes ...lane) error {
	var first error
	var others []string
	for _, lane := range lanes {
		for _, f := range o.failures[lane] {
			if first == nil {
				first = f.err
			} else {
				others = append(others, f.String())
			}
		}
	}
	if len(others) == 0 {
		return first
	}
	return fmt.Errorf("%w (also failed: %s)", first, strings.Join(others, ", "))
}

// terminating reports whether a failure says that the namespace is going or gone.
func (o *outcome) terminating(namespace string) bool {
	return slices.ContainsFunc(slices.Concat(o.failures[:]...), func(f failure) bool {
		return f.Namespace == namespace &&
			(apierrors.HasStatusCause(f.err, corev1.NamespaceTerminatingCause) || isNotFound(f.err, "namespaces"))
	})
}
