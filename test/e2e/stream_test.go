package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAReconnectGetsOnlyTheDifference(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("executor")
	in.Subscribe("router")
	proxy := rig.NewProxy(t, in.Address)
	absent := in.NewSubscriber("router")
	absent.Config.Address = proxy.Address
	absent.Start()
	in.AwaitSubscribers(4)
	same, changed, dropped := in.Marker(), in.Marker(), in.Marker()

	proxy.Stall()
	proxy.Cut()
	in.AwaitSubscribers(3)
	in.SetLabel(changed, "tier", "gold")
	in.Unlabel(dropped)
	added := in.Marker()
	// It has not let go, so its access stays.
	awaitReason(in, dropped, absent.Config.Instance)
	require.Equal(t, accessObjects(in, dropped), in.Objects(dropped))

	proxy.Resume()
	in.AwaitRemoved(dropped)
	in.Marker()

	require.Equal(t, []rig.Op{rig.Add}, absent.Ops(same))
	require.Equal(t, []rig.Op{rig.Add, rig.Resync}, absent.Ops(changed))
	require.Equal(t, []rig.Op{rig.Add, rig.Remove}, absent.Ops(dropped))
	require.Equal(t, []rig.Op{rig.Add}, absent.Ops(added))
}

func TestASecondStreamOfAnInstanceReplacesTheFirst(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	conn := in.Dial(in.Address, "")
	first := openStream(t, conn, helloFrom("router", "twin"))
	readUntilSynced(t, first)

	second := openStream(t, conn, helloFrom("router", "twin"))

	require.Len(t, readUntilSynced(t, second), 1)
	requireStatus(t, readUntilEnd(first), codes.Aborted)
	in.AwaitSubscribers(4)
}

func TestAHalfClosedStreamObservesAndIsNoReplica(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("executor")
	observer := openStream(t, in.Dial(in.Address, ""), helloFrom("router", "observer"))
	require.NoError(t, observer.CloseSend())
	readUntilSynced(t, observer)

	a := in.Tenant("a")
	response, err := observer.Recv()
	require.NoError(t, err)
	require.Equal(t, a, response.GetEvents()[0].GetNamespace().GetName())
	require.Equal(t, rig.Registering, in.Record(a).GetPhase(), "an observer serves no one")
	require.Equal(t, []string{"router"}, in.Summary().GetMissingComponents())

	in.Subscribe("router")
	in.AwaitActive(a)
}

func TestAnAckOfAnUnknownEventIsIgnored(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	stream := openStream(t, in.Dial(in.Address, ""), helloFrom("router", "raw"))
	event := readUntilSynced(t, stream)[0]

	require.NoError(t, stream.Send(&nsregistryv1.SubscribeRequest{Acks: []*nsregistryv1.Ack{
		{Id: event.GetId() + 1000, Error: "unknown"}, {Id: event.GetId()}, {Id: event.GetId(), Error: "repeated"},
	}}))

	require.Empty(t, awaitPart(in, in.Static, "router", partActive).GetLastError())
}
