package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// Kubeconfig picks a cluster as kubectl does.
type Kubeconfig struct{ File, Context string }

// AddFlags registers --kubeconfig and --context.
func (k *Kubeconfig) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&k.File, "kubeconfig", "", "kubeconfig `file`; else $KUBECONFIG, ~/.kube/config or the pod's account")
	flags.StringVar(&k.Context, "context", "", "`name` of the kubeconfig's context; else the current one")
}

// Load reads the kubeconfig.
func (k *Kubeconfig) Load() (*remote.Cluster, error) {
	cluster, err := remote.Load(k.File, k.Context)
	return cluster, Usage(err)
}

// Contexts returns the values of --context for a shell to offer.
func (k *Kubeconfig) Contexts() []string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.File
	loaded, err := rules.Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(loaded.Contexts))
}

// ExplainInOneLine is [ExplainCluster] with the fix for a missing right on the same line.
func ExplainInOneLine(err error) error {
	if errors.As(err, new(*remote.RefusedError)) {
		return Usage(remote.WithFix(err))
	}
	return ExplainCluster(err)
}

// ExplainCluster gives an error from the Kubernetes API its exit code and
// hint. It returns nil for nil.
func ExplainCluster(err error) error {
	usage := func(hint string) error { return &Error{Err: err, Code: ExitUsage, Hint: hint} }
	if refused, ok := errors.AsType[*remote.RefusedError](err); ok {
		return usage("ask an administrator to run:\n" + refused.Command())
	}
	if ambiguous, ok := errors.AsType[remote.AmbiguousError](err); ok {
		choices := []string{"choose one with:"}
		for _, match := range ambiguous.Matches {
			choices = append(choices, fmt.Sprintf("-n %s --name %s", match.Namespace, match.Name))
		}
		return usage(strings.Join(choices, "\n"))
	}
	switch {
	case errors.Is(err, context.Canceled):
		return errInterrupted
	case errors.As(err, new(remote.NotFoundError)):
		return usage("install the chart, or check --context, -n and --name; for a registry outside the cluster, pass --address")
	case errors.As(err, new(*url.Error)), apierrors.IsUnauthorized(err):
		return usage("check --kubeconfig and --context, and that kubectl works with them")
	case apierrors.IsForbidden(err):
		return usage("use an administrator's kubeconfig")
	default:
		return err
	}
}
