package e2e

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/testing/protocmp"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTheSummaryListsAndMetricsAgree(t *testing.T) {
	in, registry, subscribers := running(t, rig.Options{})
	failing := in.NameOf("failing")
	subscribers.Router.Fail(rig.Match{Name: failing}, "broken")
	active := in.Tenants("active", 4)
	in.Tenant("failing")
	in.AwaitActive(active...)
	in.AwaitPhase(failing, rig.Failed)

	require.Empty(t, cmp.Diff(&nsregistryv1.GetSummaryResponse{
		TotalNamespaces: 6, LiveNamespaces: 6, HasActiveNamespaces: true,
		PhaseCounts:  map[string]int32{"active": 5, "failed": 1},
		SourceCounts: map[string]int32{"env": 1, "watcher": 5},
		Subscribers:  rig.Required(),
	}, in.Summary(), protocmp.Transform()))

	pages := func(request *nsregistryv1.ListNamespacesRequest) (pages [][]string) {
		for more := true; more; more = request.GetPageToken() != "" {
			response, err := in.Admin.ListNamespaces(t.Context(), request)
			require.NoError(t, err)
			var page []string
			for _, record := range response.GetNamespaces() {
				page = append(page, record.GetName())
			}
			pages, request.PageToken = append(pages, page), response.GetNextPageToken()
		}
		return pages
	}
	require.Equal(t, [][]string{active, {failing, in.Static}}, pages(&nsregistryv1.ListNamespacesRequest{PageSize: 4}))
	require.Equal(t, [][]string{{failing}}, pages(&nsregistryv1.ListNamespacesRequest{Phase: rig.Failed}))
	require.Equal(t, [][]string{{in.Static}}, pages(&nsregistryv1.ListNamespacesRequest{Source: nsregistryv1.Source_SOURCE_ENV}))

	router := in.AwaitSubscribers(3)[2]
	require.Equal(t, subscribers.Router.Config.Instance, router.GetInstance())
	require.EqualValues(t, 6, router.GetHeld())
	require.EqualValues(t, 1, router.GetFailed())

	require.Equal(t, 5.0, registry.Metric("nsregistry_namespaces", `phase="active"`))
	require.Equal(t, 1.0, registry.Metric("nsregistry_subscribers", `component="router"`))
	require.Equal(t, 6.0, registry.Metric("nsregistry_events_total", `type="add"`, `component="executor"`))
	require.Equal(t, 5.0, registry.Metric("nsregistry_onboarding_seconds_count"))
	page, err := registry.Get("/metrics")
	require.NoError(t, err)
	require.NotContains(t, page, failing, "no series is labelled by tenant")
}

func TestAWatchSendsTheRecordsAndThenEachChange(t *testing.T) {
	in, _, _ := running(t, rig.Options{})
	a := in.NameOf("a")
	ctx, cancel := context.WithTimeout(t.Context(), 2*cluster.Patience)
	defer cancel()
	open := func(name string) (grpc.ServerStreamingClient[nsregistryv1.WatchNamespacesResponse], []*rig.Record) {
		watch, err := in.Admin.WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: name})
		require.NoError(t, err)
		first, err := watch.Recv()
		require.NoError(t, err)
		require.True(t, first.GetSynced())
		return watch, first.GetNamespaces()
	}
	all, initial := open("")
	require.Len(t, initial, 1)
	one, initial := open(a)
	require.Empty(t, initial)
	namesUntil := func(watch grpc.ServerStreamingClient[nsregistryv1.WatchNamespacesResponse], phase nsregistryv1.Phase) []string {
		names := map[string]bool{}
		for reached := false; !reached; {
			response, err := watch.Recv()
			require.NoError(t, err)
			require.False(t, response.GetSynced())
			for _, record := range response.GetNamespaces() {
				names[record.GetName()] = true
				reached = reached || (record.GetName() == a && record.GetPhase() == phase)
			}
		}
		return slices.Sorted(maps.Keys(names))
	}

	other := in.Marker()
	in.Tenant("a")
	require.Equal(t, []string{a, other}, namesUntil(all, rig.Active))
	require.Equal(t, []string{a}, namesUntil(one, rig.Active))
	in.Unlabel(a)
	require.Equal(t, []string{a}, namesUntil(one, rig.Removed))
}
