package chart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// releasedChart returns the folder of the last released chart.
func releasedChart(t *testing.T) string {
	t.Helper()
	const released = "a1e7cbc"
	dir := t.TempDir()
	result := rig.Run(t, proc.Command{Path: "sh", Args: []string{
		"-ec", `git -C ../.. archive -o "$1/chart.tar" "$0:deploy/helm/nsregistry"; cd "$1"; tar -xf chart.tar; rm chart.tar`, released, dir,
	}})
	require.Zero(t, result.Code, "this needs the repository's history: %s", result.Stderr)
	return dir
}

func (r release) manifest(t *testing.T) cluster.Objects {
	t.Helper()
	result := helm(t, "get", "manifest", r.name, "--namespace", r.namespace)
	require.Zero(t, result.Code, result.Stderr)
	objects, err := cluster.Parse([]byte(result.Stdout))
	require.NoError(t, err)
	return objects
}

func TestUpgradeFromTheReleasedChart(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r := newRelease(t)
	// These have other defaults now, which --reuse-values does not bring.
	const values = "--set=components.timer.enabled=true,components.kubewatcher.enabled=true,standardQuota.enabled=true"
	identity := func() []string {
		deployment, err := plane.Client.AppsV1().Deployments(r.namespace).Get(t.Context(), r.name, metav1.GetOptions{})
		require.NoError(t, err)
		account, err := plane.Client.CoreV1().ServiceAccounts(r.namespace).Get(t.Context(), r.name, metav1.GetOptions{})
		require.NoError(t, err)
		return []string{string(deployment.UID), string(account.UID), string(r.secret(t)[corev1.TLSCertKey]), r.componentsCA(t)}
	}
	r.chart = releasedChart(t)
	r.helm(t, "install", values)
	before, old := identity(), r.manifest(t)

	r.chart = chartDir
	r.helm(t, "upgrade", "--reuse-values")
	assert.Equal(t, before, identity())
	reused := r.manifest(t)
	for _, object := range old {
		assert.NoError(t, reused.Get(object.GetKind(), object.GetName(), &metav1.PartialObjectMetadata{}))
	}
	r.helm(t, "upgrade", "--reset-values", values)
	assert.Equal(t, reused, r.manifest(t), "--reuse-values must give the new values their defaults")

	// This brings back the release's stored values, for a second way to upgrade.
	r.helm(t, "rollback", "1")
	features := filepath.Join(t.TempDir(), "features.yaml")
	require.NoError(t, os.WriteFile(features, []byte(everyFeature+"standardQuota: {enabled: false}"), 0o600))
	r.helm(t, "upgrade", "--reuse-values", "--values", features)
	reused = r.manifest(t)
	r.helm(t, "upgrade", "--reset-values", "--values", features)
	assert.Equal(t, reused, r.manifest(t), "--reuse-values must give the new values their defaults")
}

func TestInstalledSubchartKeepsItsName(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r := release{name: "fission", namespace: createNamespace(t, "parent", nil), chart: parentChart(t, "", releasedChart(t))}
	r.helm(t, "install", "--set=nsregistry.fissionNamespace="+r.namespace)
	r.chart = parentChart(t, "", chartDir)
	r.helm(t, "upgrade", "--reuse-values", "--set="+plainSubchart)
	assert.Contains(t, podOf(t, r.manifest(t)).Spec.Containers[0].Args, "--name=fission")
}
