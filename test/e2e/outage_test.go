package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPromiseIgnoranceRemovesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	r := dedicated(t, cluster.Options{NoControllers: true})
	// With no grace, delay or patience, any doubt would turn into a removal at once.
	in := r.Install(t, rig.Options{Values: "removal: {grace: 0s, revokeDelay: 0s, timeout: 1s}"})
	registry := in.Serve()
	subscribers := in.SubscribeAll()
	tenants := append(in.Tenants("a", 2), in.Static)
	in.AwaitActive(tenants...)
	since := time.Now()

	// Without the API server, the registry serves what it knows, to newcomers too.
	require.NoError(t, r.KillAPIServer())
	registry.AwaitLog("connection refused")
	newcomer := in.Subscribe("router")
	require.Equal(t, tenants, newcomer.Namespaces())

	// Restarted in the dark, it knows nothing, and says nothing.
	registry.Kill()
	registry.Start()
	registry.AwaitLog("connection refused")
	_, err := in.Admin.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
	requireStatus(t, err, codes.Unavailable)
	require.NoError(t, newcomer.Client.Ready())

	require.NoError(t, r.StartAPIServer(t.Context()))
	in.AwaitSubscribers(4)
	marker := in.Marker()

	requireUntouched(t, in, subscribers, tenants...)
	require.Empty(t, newcomer.Calls(rig.Match{Op: rig.Remove}))
	require.Empty(t, writesBesides(in.Writes(since), marker))
}

func TestPromiseConvergence(t *testing.T) {
	cluster.SkipIfShort(t)
	r := dedicated(t, cluster.Options{})
	in := r.Install(t, rig.Options{Values: "removal: {timeout: 5s}"})
	registry := in.Serve()
	proxy := rig.NewProxy(t, in.Address)
	subscribers := rig.Subscribers{Buildermgr: in.Subscribe("buildermgr"), Executor: in.Subscribe("executor"), Router: in.NewSubscriber("router")}
	subscribers.Router.Config.Address = proxy.Address
	subscribers.Router.Start()
	kept, dropped, deleted := in.Marker(), in.Marker(), in.Marker()

	// The set changes in every way while each party in turn is out of touch.
	proxy.Stall()
	heal := subscribers.Executor.Fail(rig.Match{}, "broken")
	early := in.Tenant("early")
	in.Unlabel(dropped)
	subscribers.Buildermgr.AwaitNamespaces(early)
	subscribers.Buildermgr.Stop()
	registry.Kill()
	in.Delete(deleted)
	registry.Restart()
	require.NoError(t, r.StopAPIServer())
	require.NoError(t, r.StartAPIServer(t.Context()))
	late := in.Tenant("late")
	require.NoError(t, r.Client.RbacV1().RoleBindings(kept).Delete(t.Context(), in.RoleName("router"), metav1.DeleteOptions{}))

	heal()
	proxy.Resume()
	subscribers.Buildermgr.Start()

	served := []string{early, late, kept, in.Static}
	in.AwaitActive(served...)
	in.AwaitRemoved(dropped)
	awaitAccessObjects(in, kept)
	for _, s := range subscribers.All() {
		s.AwaitDropped(dropped, deleted)
		s.AwaitNamespaces(served...)
		require.Equal(t, served, s.Namespaces())
		require.NotContains(t, s.Ops(kept), rig.Remove)
	}
}
