package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// replicaOptions are the chart's defaults.
var replicaOptions = rig.Options{TLS: true, LeaderElect: true}

// replicaPair is a leader, at the install's own address, and a standby.
type replicaPair struct {
	*rig.Install
	leader, standby *rig.Registry
}

func startReplicaPair(in *rig.Install) replicaPair {
	leader := in.AwaitLeader(in.Serve())
	return replicaPair{Install: in, leader: leader, standby: in.Serve()}
}

// routes has the addresses at which every call must have the same outcome.
func (p replicaPair) routes() map[string]string {
	return map[string]string{"directly": p.leader.Address, "through a standby": p.standby.Address}
}

// subscribeVia connects the required components to the addresses in turn.
func (p replicaPair) subscribeVia(addresses ...string) []*rig.Subscriber {
	var subscribers []*rig.Subscriber
	for i, component := range rig.Required() {
		subscriber := p.NewSubscriber(component)
		subscriber.Config.Address = addresses[i%len(addresses)]
		subscriber.Start()
		subscriber.AwaitSynced()
		subscribers = append(subscribers, subscriber)
	}
	p.AwaitActive(p.Static)
	return subscribers
}

// replicaStream opens a bare stream as a component, which sends no pings of its
// own and so outlasts a frozen registry.
func replicaStream(t *testing.T, in *rig.Install, address, tokenFile, component string) nsregistryv1.RegistryService_SubscribeClient {
	t.Helper()
	conn := in.Dial(address, tokenFile, grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * cluster.Patience}))
	stream, err := nsregistryv1.NewRegistryServiceClient(conn).Subscribe(t.Context())
	require.NoError(t, err)
	// If the registry has already refused the stream, Recv says why.
	_ = stream.Send(&nsregistryv1.SubscribeRequest{Hello: &nsregistryv1.Hello{Component: component, Instance: "bare-" + address}})
	return stream
}

// replicaObserver returns a half-closed stream that has read its initial events.
func replicaObserver(t *testing.T, in *rig.Install, address, tokenFile string) nsregistryv1.RegistryService_SubscribeClient {
	t.Helper()
	stream := replicaStream(t, in, address, tokenFile, "router")
	require.NoError(t, stream.CloseSend())
	for {
		response, err := stream.Recv()
		require.NoError(t, err)
		if response.GetSynced() {
			return stream
		}
	}
}

// replicaAssertUndisturbed checks that each subscriber has had only the ADD of each tenant.
func replicaAssertUndisturbed(t *testing.T, subscribers []*rig.Subscriber, tenants ...string) {
	t.Helper()
	for _, subscriber := range subscribers {
		for _, tenant := range tenants {
			assert.Equal(t, []rig.Op{rig.Add}, subscriber.Ops(tenant), "%s at %s", tenant, subscriber.Config.Component)
		}
	}
}

func TestReplicaStandbyForwardsEveryCall(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, rig.Options{TLS: true, LeaderElect: true, Values: "removal: {strategy: track-only}"}))
	pair.Admin = pair.AdminAt(pair.standby.Address)
	subscribers := pair.subscribeVia(pair.standby.Address)
	observer := replicaObserver(t, pair.Install, pair.standby.Address, pair.TokenFile(pair.ComponentAccount("router")))
	watch, err := pair.Admin.WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{Name: pair.NameOf("a")})
	require.NoError(t, err)

	// The observer acknowledges nothing, so this shows that its half-close arrived.
	a := pair.Tenant("a")
	pair.AwaitActive(a)
	seen, err := observer.Recv()
	require.NoError(t, err)
	assert.Equal(t, a, seen.GetEvents()[0].GetNamespace().GetName())
	for active := false; !active; {
		change, err := watch.Recv()
		require.NoError(t, err)
		active = len(change.GetNamespaces()) > 0 && change.GetNamespaces()[0].GetPhase() == rig.Active
	}

	pair.AwaitSubscribers(4)
	assert.EqualValues(t, 2, pair.Summary().GetLiveNamespaces())
	list, err := pair.Admin.ListNamespaces(t.Context(), &nsregistryv1.ListNamespacesRequest{})
	require.NoError(t, err)
	assert.Len(t, list.GetNamespaces(), 2)
	_, err = pair.Admin.GetNamespace(t.Context(), &nsregistryv1.GetNamespaceRequest{Name: pair.NameOf("absent")})
	assert.Equal(t, codes.NotFound, status.Code(err))
	_, err = pair.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{Name: a})
	require.NoError(t, err)
	subscribers[0].AwaitCalls(rig.Match{Op: rig.Resync, Name: a}, 1)

	pair.Unlabel(a)
	pair.AwaitRecord(a, "to be held", (*rig.Record).GetRemovalHeld)
	_, err = pair.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{a}})
	require.NoError(t, err)
	pair.AwaitRemoved(a)
	assert.Contains(t, pair.leader.Log(), pair.AdminAccount("operator").User(), "the leader knows who acted")

	metrics, err := pair.standby.Get("/metrics")
	require.NoError(t, err)
	assert.Contains(t, metrics, "\nnsregistry_leader 0\n")
	assert.Equal(t, 1, strings.Count(metrics, "\nnsregistry_"), "a standby has no figures on tenants")
	assert.EqualValues(t, 1, pair.standby.Metric("grpc_server_handled_total", `grpc_method="ApproveRemovals"`, `grpc_code="OK"`))
}
