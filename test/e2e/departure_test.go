package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAfterARolloutARemovalWaitsForNoOldInstance(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, old := running(t, rig.Options{Values: "removal: {timeout: 1h}"})
	a := in.Marker()
	in.SubscribeAll()
	for _, s := range old.All() {
		s.Stop()
	}
	stream := openStream(t, in.Dial(in.Address, ""), helloFrom("router", "by-hand"))
	readUntilSynced(t, stream)
	require.NoError(t, stream.Send(&nsregistryv1.SubscribeRequest{Goodbye: true}))
	require.ErrorIs(t, readUntilEnd(stream), io.EOF)

	in.Unlabel(a)
	in.AwaitRemoved(a)
}

// Every client ends its stream when its token expires.
func TestAFailureOutlivesItsStream(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	conn := in.Dial(in.Address, "")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	stream, err := nsregistryv1.NewRegistryServiceClient(conn).Subscribe(ctx)
	require.NoError(t, err)
	require.NoError(t, stream.Send(helloFrom("router", "old")))
	add := readUntilSynced(t, stream)[0]
	require.NoError(t, stream.Send(&nsregistryv1.SubscribeRequest{Acks: []*nsregistryv1.Ack{{Id: add.GetId(), Error: "cannot list"}}}))
	in.AwaitPhase(in.Static, rig.Failed)

	hangUp()
	in.AwaitSubscribers(3)
	require.Equal(t, rig.Failed, in.Record(in.Static).GetPhase(), "between two streams")

	again := helloFrom("router", "old")
	again.Known = []*nsregistryv1.Known{{Name: in.Static, Uid: add.GetNamespace().GetUid()}}
	readUntilSynced(t, openStream(t, conn, again))
	require.Equal(t, "cannot list", in.Record(in.Static).GetLastError())
}

func TestAStreamFullOfUnknownNamesHoldsUpNoNewTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	var parts []string
	for i := range 16 {
		parts = append(parts, fmt.Sprint("part-", i))
	}
	requests := []*nsregistryv1.SubscribeRequest{helloFrom("router", "stale", parts...)}
	for _, part := range parts {
		request := &nsregistryv1.SubscribeRequest{}
		for i := range 20_000 {
			request.Known = append(request.Known, &nsregistryv1.Known{Part: part, Name: fmt.Sprint("gone-", i), Uid: "old"})
		}
		requests[len(requests)-1].MoreKnown = true
		requests = append(requests, request)
	}
	stream := openStream(t, in.Dial(in.Address, ""), requests...)
	// Like a client, it has 64 workers. Each REMOVE keeps one busy for good.
	var removes atomic.Int32
	go func() {
		for response, err := stream.Recv(); err == nil; response, err = stream.Recv() {
			request := &nsregistryv1.SubscribeRequest{}
			for _, event := range response.GetEvents() {
				if event.GetType() == nsregistryv1.EventType_EVENT_TYPE_REMOVE {
					removes.Add(1)
				} else if removes.Load() < 64 {
					request.Acks = append(request.Acks, &nsregistryv1.Ack{Id: event.GetId()})
				}
			}
			_ = stream.Send(request) // Recv reports a broken stream.
		}
	}()
	in.Await("the first REMOVE", func() error {
		if removes.Load() == 0 {
			return errors.New("none came")
		}
		return nil
	})

	in.Subscribe("executor").AwaitNamespaces(in.Marker())
	response, err := in.Admin.ListSubscribers(t.Context(), &nsregistryv1.ListSubscribersRequest{})
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(response.GetSubscribers(), func(s *nsregistryv1.Subscriber) bool { return s.GetHeld() > 16*20_000 }))
}
