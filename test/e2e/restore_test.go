package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAfterEtcdIsRestoredEverythingFollowsTheRestoredCluster(t *testing.T) {
	cluster.SkipIfShort(t)
	r := dedicated(t, cluster.Options{NoControllers: true})
	pair := startReplicaPair(r.Install(t, rig.Options{LeaderElect: true}))
	service := rig.NewProxy(t, pair.leader.Address, pair.standby.Address).Address
	pair.Admin = pair.AdminAt(service)
	subscribers := pair.subscribeVia(service)
	kept, returns, labelledLater := pair.Marker(), pair.Marker(), pair.Unlabelled("labelled-later")
	// The snapshot has this tenant without its objects or its condition.
	pair.leader.Pause()
	unprovisioned := pair.Tenant("unprovisioned")
	snapshot, err := r.Snapshot()
	pair.leader.Resume()
	require.NoError(t, err)

	vanishes := pair.Tenants("vanishes", 10)
	pair.Label(labelledLater)
	pair.AwaitActive(append(vanishes, labelledLater, unprovisioned)...)
	pair.Unlabel(returns)
	pair.AwaitRemoved(returns)

	require.NoError(t, r.Restore(t.Context(), snapshot))
	restored := time.Now()

	newcomer := pair.Marker()
	pair.AwaitActive(kept, returns, unprovisioned)
	pair.AwaitRemoved(labelledLater)
	awaitAccessObjects(pair.Install, unprovisioned)
	for _, subscriber := range subscribers {
		subscriber.AwaitDropped(append(vanishes, labelledLater)...)
		subscriber.AwaitNamespaces(kept, returns, unprovisioned, newcomer)
	}
	t.Logf("converged %s after the API server was back", time.Since(restored))
	replicaAssertUndisturbed(t, subscribers, kept, pair.Static)

	// The standby's caches must have followed too.
	require.NoError(t, pair.AwaitLeader(pair.leader, pair.standby).Stop())
	pair.Marker()
	replicaAssertUndisturbed(t, subscribers, kept, newcomer)
	require.NotContains(t, subscribers[0].Namespaces(), vanishes[0])
}
