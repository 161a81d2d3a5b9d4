package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// staticExecutor stands for a Fission that has no sidecar. test/fission moves a real one.
const staticExecutor = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
  labels: {chart: fission-all-%s}
  annotations: {meta.helm.sh/release-name: fission}
spec:
  replicas: 0
  selector: {matchLabels: {svc: executor}}
  template:
    metadata: {labels: {svc: executor}}
    spec:
      serviceAccountName: fission-executor
      containers:
        - name: executor
          image: fission-bundle
          env:
            - {name: FISSION_DEFAULT_NAMESPACE, value: %[2]s}
            - {name: FISSION_RESOURCE_NAMESPACES, value: "%[2]s,%[3]s"}
            - {name: FISSION_TENANCY_MODE, value: %[4]s}
`

func deployExecutor(t *testing.T, in *rig.Install, version, listed, mode string) {
	t.Helper()
	objects, err := cluster.Parse(fmt.Appendf(nil, staticExecutor, version, in.Static, listed, mode))
	require.NoError(t, err)
	require.NoError(t, in.Cluster.Apply(t.Context(), in.FissionNamespace, objects))
	// No controller rolls it out here.
	_, err = in.Cluster.Client.AppsV1().Deployments(in.FissionNamespace).
		Patch(t.Context(), "executor", types.MergePatchType, []byte(`{"status": {"observedGeneration": 100}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
}

func TestCleanupSparesWhatAStaticFissionUsesUntilEjectHasRun(t *testing.T) {
	cluster.SkipIfShort(t)
	// On the shared cluster, eject would find other tests' Functions left unserved.
	in := dedicated(t, cluster.Options{NoAudit: true}).Install(t, rig.Options{})
	registry := in.Serve()
	in.SubscribeAll()
	listed, unlisted := in.Tenant("listed"), in.Tenant("unlisted")
	in.AwaitActive(listed, unlisted)
	require.NoError(t, registry.Stop())
	run := func(code int, args ...string) rig.Result {
		return cliRunner{t: t}.exits(code, slices.Concat(args, []string{"--kubeconfig=" + in.Cluster.Kubeconfig}, in.Flags())...)
	}

	assert.Contains(t, run(1, "migrate").Stderr, "found no executor")
	deployExecutor(t, in, "1.26.0", listed, "static")
	assert.Contains(t, run(1, "migrate").Stderr, "1.26 is installed")
	deployExecutor(t, in, "1.27.0", listed, "cluster")
	assert.Contains(t, run(1, "migrate").Stderr, `tenancy.mode "cluster"`)

	deployExecutor(t, in, "1.27.0", listed, "static")
	made := in.Objects(listed)
	assert.Contains(t, run(1, "cleanup", "--confirm").Stderr, "nsregistry eject")
	assert.Equal(t, made, in.Objects(listed))

	// This is all that eject sees of an uninstall.
	require.NoError(t, in.Cluster.Client.AppsV1().Deployments(in.Namespace).Delete(t.Context(), in.Name, metav1.DeleteOptions{}))
	assert.Contains(t, run(0, "eject").Stdout, "nsregistry cleanup --confirm --name "+in.Name)
	run(0, "cleanup", "--confirm")
	for namespace, kept := range map[string]bool{listed: true, unlisted: false} {
		_, err := in.Cluster.Client.CoreV1().ServiceAccounts(namespace).Get(t.Context(), fission.FetcherAccount, metav1.GetOptions{})
		assert.Equal(t, kept, err == nil, namespace)
		assert.Empty(t, in.Objects(namespace))
	}
}
