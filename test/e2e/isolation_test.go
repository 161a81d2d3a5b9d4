package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPromiseIsolation(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	kube := in.NewKubeProxy()
	registry := in.NewRegistry()
	registry.Kubeconfig = kube.Kubeconfig
	registry.Start()
	subscribers := in.SubscribeAll()

	// One tenant is broken at each step of onboarding.
	hung, obstructed, failing, blocked := in.Unlabelled("hung"), in.Unlabelled("obstructed"), in.Unlabelled("failing"), in.Unlabelled("blocked")
	hold := kube.Hold(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/"+hung+"/") })
	foreignBinding(t, in, obstructed, in.RoleName("executor"))
	subscribers.Executor.Fail(rig.Match{Name: failing}, "broken")
	subscribers.Router.Block(rig.Match{Name: blocked})
	in.Label(hung, obstructed, failing, blocked)
	hold.AwaitRequest()
	in.AwaitPhase(obstructed, rig.Failed)
	in.AwaitPhase(failing, rig.Failed)
	subscribers.Router.AwaitCalls(rig.Match{Name: blocked}, 1)

	healthy := in.Tenants("healthy", 5)
	in.AwaitActive(healthy...)
	requireUntouched(t, in, subscribers, healthy...)
	in.Unlabel(healthy[0])
	in.AwaitRemoved(healthy[0])
	for _, broken := range []string{hung, obstructed, failing, blocked} {
		require.NotEqual(t, rig.Active, in.Record(broken).GetPhase(), broken)
	}
}

func TestAReaderThatStopsHarmsNoOneAndCostsNoMemory(t *testing.T) {
	cluster.SkipIfShort(t)
	const labelKiB, tenantCount, rounds = 50, 8, 30
	// Every registry on a cluster would have to read these bulky namespaces.
	in := dedicated(t, cluster.Options{NoControllers: true}).Install(t, rig.Options{Values: "ackTimeout: 5s"})
	registry := in.NewRegistry("--pprof")
	registry.MemoryCap = 512
	registry.Start()
	subscribers := in.SubscribeAll()
	var tenants []string
	for i := range tenantCount {
		tenants = append(tenants, in.Tenant(strconv.Itoa(i), bulkyLabels(labelKiB)))
	}
	in.AwaitActive(tenants...)

	// With a fixed window, the registry's sends soon block.
	stuck := in.Dial(in.Address, "", grpc.WithInitialWindowSize(1<<16), grpc.WithInitialConnWindowSize(1<<16))
	openStream(t, stuck, helloFrom("router", "stuck"))
	observer := openStream(t, stuck, helloFrom("router", "stuck-observer"))
	require.NoError(t, observer.CloseSend())
	_, err := nsregistryv1.NewAdminServiceClient(stuck).WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{})
	require.NoError(t, err)

	changeAll := func(round int) {
		for _, tenant := range tenants {
			in.SetLabel(tenant, "round", strconv.Itoa(round))
		}
		for _, s := range subscribers.All() {
			s.AwaitCalls(rig.Match{Op: rig.Resync}, round*tenantCount)
		}
	}
	changeAll(1)
	changeAll(2)
	before := registry.LiveHeap()
	for round := 3; round <= rounds; round++ {
		changeAll(round)
	}

	const queued = (rounds - 2) * tenantCount * labelKiB << 10
	require.Less(t, registry.LiveHeap()-before, int64(queued/2), "one queue of these changes would hold %d bytes", queued)
	in.Await("the stuck replica to be reported", func() error {
		response, err := in.Admin.ListSubscribers(t.Context(), &nsregistryv1.ListSubscribersRequest{})
		if err == nil && !slices.ContainsFunc(response.GetSubscribers(), func(s *nsregistryv1.Subscriber) bool { return s.GetInstance() == "stuck" && s.GetTimedOut() }) {
			return fmt.Errorf("the subscribers are %v", response.GetSubscribers())
		}
		return err
	})
	require.Equal(t, map[string]int32{"active": tenantCount + 1}, in.Summary().GetPhaseCounts())
}
