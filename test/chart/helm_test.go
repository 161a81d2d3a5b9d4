package chart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// helm runs against the shared cluster, as its administrator.
func helm(t *testing.T, args ...string) rig.Result {
	t.Helper()
	return rig.Run(t, proc.Command{
		Path: rig.Tool(t, "helm"), Args: append(args, "--kubeconfig", plane.Kubeconfig), Env: []string{"KUBECACHEDIR=" + t.TempDir()},
	})
}

// template takes the arguments of helm template.
func template(t *testing.T, args ...string) cluster.Objects {
	t.Helper()
	result := helm(t, append([]string{"template"}, args...)...)
	require.Zero(t, result.Code, result.Stderr)
	objects, err := cluster.Parse([]byte(result.Stdout))
	require.NoError(t, err)
	return objects
}

// parentChart returns the folder of a chart with one template, and a version of ours as its subchart.
func parentChart(t *testing.T, manifest, subchart string) string {
	t.Helper()
	dir := smallChart(t, manifest)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "charts", "nsregistry"), os.DirFS(subchart)))
	return dir
}

// smallChart returns the folder of a chart with one template.
func smallChart(t *testing.T, manifest string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: small, version: 1.0.0}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(manifest), 0o600))
	return dir
}

func apply(t *testing.T, namespace, manifest string) {
	t.Helper()
	objects, err := cluster.Parse([]byte(manifest))
	require.NoError(t, err)
	require.NoError(t, plane.Apply(t.Context(), namespace, objects))
}
