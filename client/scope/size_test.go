package scope_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// liveMemory returns the bytes in use by the heap and by stacks.
func liveMemory() int {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func TestWatchOfAThousandTenantsIsSmall(t *testing.T) {
	cluster.SkipIfShort(t)
	const tenants = 1000
	for m, want := range map[mode]struct{ watches, bytesPerTenant int }{
		clusterWide:  {watches: 1, bytesPerTenant: 1 << 10},
		perNamespace: {watches: tenants, bytesPerTenant: 32 << 10},
	} {
		t.Run(m.name, func(t *testing.T) {
			f := newFixture(t, m).synced()
			if !m.clusterWide {
				f.grant("")
			}
			var ids []uint64
			for i := range tenants {
				ids = append(ids, f.stream.Send(scripted.Add, "", scripted.Namespace(fmt.Sprint("empty-", i))))
			}
			for _, id := range ids {
				require.Empty(t, f.stream.Ack(id))
			}

			before := liveMemory()
			f.watch("")
			f.awaitUpstreamWatches(want.watches)
			perTenant := (liveMemory() - before) / tenants
			t.Logf("%d bytes a tenant", perTenant)
			assert.Less(t, perTenant, want.bytesPerTenant)
		})
	}
}
