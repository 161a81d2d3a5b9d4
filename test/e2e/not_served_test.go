package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestANamespaceThatIsNotServedIsExplained(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	plain, nearMiss := in.Unlabelled("plain"), in.Unlabelled("near", rig.Labels{in.LabelKey: "True"})
	in.Label("kube-node-lease", in.Namespace, in.FissionNamespace)
	in.Marker()

	explain := func(name string, texts ...string) string {
		_, err := in.Admin.GetNamespace(t.Context(), &nsregistryv1.GetNamespaceRequest{Name: name})
		requireStatus(t, err, codes.NotFound, append(texts, name)...)
		requireOps(t, subscribers, name)
		require.Empty(t, in.Objects(name))
		return status.Convert(err).Message()
	}
	explain(in.NameOf("absent"), "does not exist")
	for _, protected := range []string{"kube-node-lease", in.Namespace, in.FissionNamespace} {
		explain(protected, "protected")
	}

	// The command in the answer is the fix.
	for name, answer := range map[string]string{plain: explain(plain), nearMiss: explain(nearMiss, `"True"`)} {
		_, command, found := strings.Cut(answer, "kubectl ")
		require.True(t, found, answer)
		args := append(strings.Fields(command), "--kubeconfig="+in.Cluster.Kubeconfig, "--cache-dir="+t.TempDir())
		result := rig.Run(t, proc.Command{Path: rig.Tool(t, "kubectl"), Args: args})
		require.Zero(t, result.Code, "%s: %s", answer, result.Stderr)
		in.AwaitActive(name)
	}
}
