package chart_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Fission's chart turns on both KEDA and internalAuth, under which KEDA's connectors get 401.
func TestRecommendedValuesTurnKEDAOffInBothCharts(t *testing.T) {
	t.Parallel()
	theirs, err := os.ReadFile("../../deploy/fission/values.yaml")
	require.NoError(t, err)
	var fission struct {
		KEDA struct {
			Enabled *bool `json:"enabled"`
		} `json:"mqt_keda"`
	}
	require.NoError(t, yaml.Unmarshal(theirs, &fission))
	assert.Equal(t, new(false), fission.KEDA.Enabled)

	ours, err := os.ReadFile("../../deploy/fission/nsregistry-values.yaml")
	require.NoError(t, err)
	objects, err := cluster.Render(t.Context(), cluster.Chart{Values: []string{string(ours)}, Defaults: true})
	require.NoError(t, err)
	assert.NoError(t, objects.Get("ClusterRole", "nsregistry-timer", &rbacv1.ClusterRole{}))
	assert.Error(t, objects.Get("ClusterRole", "nsregistry-keda", &rbacv1.ClusterRole{}))
}
