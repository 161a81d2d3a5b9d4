package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestDeletedNamespacesSkipGraceBrakeAndDelay(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {grace: 1h, revokeDelay: 1h, strategy: track-only}"})
	tenants := in.Tenants("a", 4)
	in.AwaitActive(tenants...)
	in.Unlabel(tenants[0])
	awaitHeld(in, tenants[0])

	for _, tenant := range tenants {
		require.NoError(t, in.Cluster.Client.CoreV1().Namespaces().Delete(t.Context(), tenant, metav1.DeleteOptions{}))
	}

	for _, tenant := range tenants {
		in.AwaitPhase(tenant, rig.Removed)
		requireOps(t, subscribers, tenant, rig.Add, rig.Remove)
	}
	require.Empty(t, in.Summary().GetHeldRemovals())
}

func TestANamespaceStuckInTerminatingIsNotServed(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a, namespaces := in.Marker(), in.Cluster.Client.CoreV1().Namespaces()
	finalizer := []byte(`{"metadata":{"finalizers":["example.com/stuck"]}}`)
	_, err := namespaces.Patch(t.Context(), a, types.MergePatchType, finalizer, metav1.PatchOptions{})
	require.NoError(t, err)

	require.NoError(t, namespaces.Delete(t.Context(), a, metav1.DeleteOptions{}))
	in.AwaitRemoved(a)

	// It still has the label, which must not bring it back.
	since := time.Now()
	registry.Restart()
	in.Marker()
	requireOps(t, subscribers, a, rig.Add, rig.Remove)
	for _, write := range in.Writes(since) {
		require.NotEqual(t, a, write.Namespace, write)
	}
}

func TestARecreatedNamespaceIsANewTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	for name, unseen := range map[string]func(*rig.Registry, *rig.Subscriber) (end func()){
		"while the registry watches": func(*rig.Registry, *rig.Subscriber) func() { return func() {} },
		"while the registry is down": func(r *rig.Registry, _ *rig.Subscriber) func() { r.Kill(); return r.Start },
		"while the old one is still there": func(_ *rig.Registry, router *rig.Subscriber) func() {
			return router.Block(rig.Match{Op: rig.Remove})
		},
	} {
		t.Run(name, func(t *testing.T) {
			in, registry, subscribers := running(t, rig.Options{})
			a := in.Tenant("a")
			in.AwaitActive(a)
			oldUID := in.Record(a).GetUid()

			end := unseen(registry, subscribers.Router)
			in.Delete(a)
			in.Tenant("a")
			end()

			in.AwaitRecord(a, "to have a new UID", func(r *rig.Record) bool { return r.GetUid() != oldUID })
			in.AwaitActive(a)
			newUID := in.Record(a).GetUid()
			outlastRemoval(in)
			requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add)
			for _, s := range subscribers.All() {
				calls := s.Calls(rig.Match{Name: a})
				require.Equal(t, []string{oldUID, oldUID, newUID}, []string{calls[0].UID, calls[1].UID, calls[2].UID})
			}
			require.Equal(t, accessObjects(in, a), in.Objects(a))
		})
	}
}
