package scopebench_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/bench/scopebench"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var tenants = flag.Int("scopebench.tenants", 5, "how many tenants the component follows")

// Memory is for the benchmark to judge. These counts hold on any machine.
func TestWatchesAndGoroutinesPerTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	options := scopebench.Options{Binary: rig.PlainBinary(t, scopebench.Program), Tenants: *tenants}
	result, err := scopebench.Run(t.Context(), cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true}), options)
	require.NoError(t, err)
	t.Logf("%+v", result)

	perTenant := scopebench.Kinds * *tenants
	assert.Equal(t, perTenant, result.Plain.Watches)
	assert.Equal(t, perTenant, result.Scope.Watches)
	assert.Equal(t, scopebench.Kinds, result.ClusterWide.Watches)
	assert.Less(t, result.Scope.Goroutines-result.ClusterWide.Goroutines, 5*perTenant/2, "about two for each watch")
	assert.Less(t, result.ClusterWide.Goroutines, 16*scopebench.Kinds, "none for each tenant")
}
