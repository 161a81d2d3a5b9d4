//go:build node

package node_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const embeddedValues = `
fissionNamespace: second
selector: second.fission.io/managed=true
conditionType: SecondReady
staticNamespaces: [second-static]
components: {router: {enabled: false}, buildermgr: {enabled: false}}
fission: {version: "1.22"}
replicaCount: 1
`

// This has an install of its own, which it stops and then removes.
func TestEmbeddedInstallFromStartToUninstall(t *testing.T) {
	in := &install{name: "second", namespace: "second", label: "second.fission.io/managed", condition: "SecondReady"}
	const tenant = "second-tenant"
	require.NoError(t, plane.EnsureNamespace(t.Context(), "second-static"))
	in.helmUpgrade(t, embeddedValues)
	in.deploy(t, `[/component, --component=executor, "--http-listen=:8888"]`, "executor")

	t.Run("a component with the client gets address, CA and token", func(t *testing.T) {
		createWithFunction(t, tenant)
		in.onboard(t, tenant)
		got, err := get(t.Context(), in.pods(t, "executor")[0], "/namespaces")
		require.NoError(t, err)
		assert.Contains(t, string(got), tenant)
	})

	t.Run("with the registry down, its own pods start and a component's do not", func(t *testing.T) {
		scale := func(replicas string) {
			mustRun(t, rig.Tool(t, "kubectl"), "scale", "--namespace", in.namespace, "deployment/"+in.name, "--replicas", replicas)
			in.awaitRollout(t, in.name)
		}
		scale("0")
		_, err := in.createComponentPod(t.Context())
		assert.ErrorContains(t, err, "inject.nsregistry.fission.io")

		scale("1")
		rig.Await(t, "the webhook to answer", func() error {
			_, err := in.createComponentPod(t.Context())
			return err
		})
	})

	t.Run("uninstall and cleanup leave only the tenant's own objects", func(t *testing.T) {
		// Both refuse while a component follows the registry.
		mustRun(t, rig.Tool(t, "kubectl"), "delete", "deployment", "executor", "--namespace", in.namespace, "--cascade=foreground")
		mustRun(t, rig.Tool(t, "helm"), "uninstall", in.name, "--namespace", in.namespace, "--wait")
		rig.Await(t, "the registry's pods and webhook to go", func() error {
			if pods := in.pods(t, in.name); len(pods) > 0 {
				return fmt.Errorf("%s is left", pods[0].Name)
			}
			pod, err := in.createComponentPod(t.Context())
			if err != nil {
				return err
			}
			if _, injected := inject.ModeOf(&pod.Spec); injected {
				return errors.New("a pod was injected")
			}
			return nil
		})
		mustRun(t, binary, "cleanup", "--confirm", "--name", in.name, "--namespace", in.namespace,
			"--fission-namespace", in.namespace, "--condition-type", in.condition)

		kinds := "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,configmaps,leases," +
			"mutatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings"
		left := mustRun(t, rig.Tool(t, "kubectl"), "get", kinds, "--all-namespaces", "--output=name", "--selector=app.kubernetes.io/instance="+in.name)
		assert.Empty(t, left)
		_, err := plane.Client.CoreV1().ServiceAccounts(tenant).Get(t.Context(), "fission-fetcher", metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "got %v", err)
		in.awaitCondition(t, tenant, "")
		mustRun(t, rig.Tool(t, "kubectl"), "get", "functions.fission.io/hello", "--namespace", tenant)
	})
}
