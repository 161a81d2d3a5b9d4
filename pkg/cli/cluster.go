package cli

import (
	"context"
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ExplainCluster gives an error from the Kubernetes API its exit code and
// hint. It returns nil for nil.
func ExplainCluster(err error) error {
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return errInterrupted
	case unreachable, apierrors.IsUnauthorized(err):
		return &Error{Err: err, Code: ExitUsage, Hint: "check --kubeconfig, and that kubectl works with it"}
	case apierrors.IsForbidden(err):
		return &Error{Err: err, Code: ExitUsage, Hint: "use an administrator's kubeconfig"}
	default:
		return err
	}
}
