package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// A burst of 200 tenants, then kill -9: the new process has nothing to do.
func TestPromiseQuiet(t *testing.T) {
	cluster.SkipIfShort(t)
	in := dedicated(t, cluster.Options{NoControllers: true}).Install(t, rig.Options{Values: "standardQuota: {enabled: true}"})
	registry := in.Serve()
	subscribers := in.SubscribeAll()
	tenants := append(in.Tenants("a", 200), in.Static)
	in.AwaitActive(tenants...)
	for _, s := range subscribers.All() {
		require.Equal(t, tenants, s.Namespaces())
		require.Len(t, s.Calls(rig.Match{}), len(tenants))
	}

	registry.Kill()
	since := time.Now()
	registry.Restart()
	require.Equal(t, map[string]int32{"active": 201}, in.Summary().GetPhaseCounts())
	in.AwaitSubscribers(3)
	for _, tenant := range tenants {
		awaitPart(in, tenant, "provisioning.access", partActive)
	}
	marker := in.Marker()

	require.NotEmpty(t, in.Writes(since), "the audit log shows the marker")
	require.Empty(t, writesBesides(in.Writes(since), marker))
	for _, s := range subscribers.All() {
		require.Len(t, s.Calls(rig.Match{}), len(tenants)+1, "only the marker is new to %s", s.Config.Instance)
	}
}

func TestASlowFirstListRemovesNothingAndServesNoPartialSet(t *testing.T) {
	cluster.SkipIfShort(t)
	in := dedicated(t, cluster.Options{NoControllers: true}).Install(t, rig.Options{Values: "removal: {grace: 0s, revokeDelay: 0s}"})
	kube := in.NewKubeProxy()
	registry := in.Serve()
	subscribers := in.SubscribeAll()
	tenants := append(in.Tenants("a", 50), in.Static)
	in.AwaitActive(tenants...)
	since := time.Now()

	registry.Kubeconfig = kube.Kubeconfig
	for _, resource := range []string{"namespaces", "rolebindings"} {
		registry.Kill()
		hold := kube.Hold(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/"+resource) })
		registry.Start()
		newcomer := in.NewSubscriber("router")
		newcomer.Start()
		hold.AwaitRequest()
		in.Await("every subscriber to be waiting", func() error {
			metrics, err := registry.Scrape()
			if streams := metrics.Sum("grpc_server_started_total", `grpc_method="Subscribe"`); err == nil && streams < 4 {
				return fmt.Errorf("%v have called", streams)
			}
			return err
		})

		_, err := registry.Get("/readyz")
		require.Error(t, err)
		_, err = in.Admin.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
		requireStatus(t, err, codes.Unavailable)
		require.Error(t, newcomer.Client.Ready())
		require.Empty(t, newcomer.Namespaces())

		hold.Release()
		require.NoError(t, newcomer.Client.WaitSynced(t.Context()))
		require.Equal(t, tenants, newcomer.Namespaces())
		in.AwaitSubscribers(4)
		newcomer.Stop()
	}

	marker := in.Marker()
	require.Empty(t, writesBesides(in.Writes(since), marker))
	for _, tenant := range tenants {
		requireOps(t, subscribers, tenant, rig.Add)
	}
}

func TestAFailureThatOutlastsARestartIsNotWrittenAgain(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a := in.NameOf("a")
	subscribers.Router.Fail(rig.Match{Name: a}, "broken")
	in.Tenant("a")
	in.AwaitCondition(a, "Failed")
	in.AwaitEvent(a, "Failed")
	registry.Kill()
	since := time.Now()

	registry.Restart()
	in.AwaitPhase(a, rig.Failed)

	marker := in.Marker()
	require.Empty(t, writesBesides(in.Writes(since), marker))
}
