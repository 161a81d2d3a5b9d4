package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

var errStopping = status.Error(codes.Unavailable, "stopping")

func TestInventoryHasVersionsOnlyOfSuccesses(t *testing.T) {
	calls := newRecorder()
	handler := calls.handler()
	handler.Resync = func(context.Context, client.Namespace) error { return errors.New("no") }
	c, registry, stream := start(t, handler)
	for _, name := range []string{"good", "failed", "gone"} {
		require.Empty(t, stream.Do(scripted.Add, scripted.Namespace(name)))
	}
	require.NotEmpty(t, stream.Do(scripted.Resync, scripted.Namespace("failed")))
	require.Empty(t, stream.Do(scripted.Remove, scripted.Namespace("gone")))
	stream.Send(scripted.Add, "", scripted.Namespace("slow"))
	calls.awaitCalls(t, 5)

	stream.End(errStopping)
	next := registry.Accept()
	assert.Equal(t, map[string]string{"/good": "v1", "/failed": "", "/slow": ""}, inventory(next))
	assert.Equal(t, stream.Hello.GetInstance(), next.Hello.GetInstance())
	assert.Len(t, c.Snapshot(), 3)
	assert.Len(t, calls.seen(), 5, "a reconnect calls no handler")
}

func TestReconnectDropsUnstartedEventsAndOldAcks(t *testing.T) {
	calls := newRecorder()
	c, registry, stream := start(t, calls.handler(), func(c *client.Config) { c.Concurrency = 1 })
	running := stream.Send(scripted.Add, "", scripted.Namespace("slow"))
	stream.Send(scripted.Add, "", scripted.Namespace("unstarted"))
	stream.Synced()
	calls.awaitCalls(t, 1)
	stream.End(nil)

	next := registry.Accept()
	next.Send(scripted.Add, "other", scripted.Namespace("takes-the-old-id"))
	require.NotEmpty(t, next.Ack(running))
	calls.unblock()
	require.Empty(t, next.Do(scripted.Resync, scripted.Namespace("slow")))
	assert.Equal(t, []string{"add slow uid-slow", "resync slow uid-slow"}, calls.seen())
	assert.False(t, next.Acked(running), "an id means nothing on another stream")
	assert.Error(t, c.Ready(), "the first stream's initial events were not all handled")

	next.Synced()
	awaitSynced(t, c)
}

func TestLargeInventoryIsSentInPieces(t *testing.T) {
	const count = 6000
	_, registry, stream := start(t, client.Handler{})
	var ids []uint64
	for i := range count {
		namespace := scripted.Namespace(fmt.Sprintf("%063d", i))
		namespace.Version = strings.Repeat("v", 64)
		ids = append(ids, stream.Send(scripted.Add, "", namespace))
	}
	for _, id := range ids {
		require.Empty(t, stream.Ack(id))
	}
	stream.End(errStopping)
	assert.Len(t, inventory(registry.Accept()), count)
}

func TestReadyAwaitsTheInitialCallsAndThenStays(t *testing.T) {
	calls := newRecorder()
	synced := make(chan int, 2)
	handler := calls.handler()
	handler.Synced = func() { synced <- len(calls.seen()) }
	c, registry, stream := start(t, handler)
	stream.Send(scripted.Add, "", scripted.Namespace("slow"))
	stream.Synced()
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("later")))
	require.ErrorContains(t, c.Ready(), "waiting for the initial namespaces")

	calls.unblock()
	awaitSynced(t, c)
	stream.End(errStopping)
	next := registry.Accept()
	assert.NoError(t, c.Ready())
	next.Synced()
	require.Empty(t, next.Do(scripted.Add, scripted.Namespace("last")))
	assert.Equal(t, 2, <-synced)
	assert.Empty(t, synced, "Synced is called once")
}

func TestRefusalIsRetriedAndNamed(t *testing.T) {
	c, registry, stream := start(t, client.Handler{})
	stream.End(status.Error(codes.PermissionDenied, "only fission-router may subscribe as router"))
	next := registry.Accept()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	err := c.WaitSynced(ended)
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "only fission-router may subscribe as router")
	assert.ErrorContains(t, err, registry.Address)

	next.Synced()
	awaitSynced(t, c)
}

func TestUnavailableReplicaIsDialledAgain(t *testing.T) {
	stuck, healthy := scripted.New(t), scripted.New(t)
	c, err := client.New(configFor(stuck))
	require.NoError(t, err)
	// Like a Service, this sends each connection to the next replica.
	var dials atomic.Int32
	require.NoError(t, c.SetDialOptions(grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		if dials.Add(1) > 1 {
			address = healthy.Address
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})))
	run(t, c)

	stuck.Accept().End(status.Error(codes.Unavailable, "cannot reach the leader"))
	stream := healthy.Accept()
	stream.Synced()
	awaitSynced(t, c)

	stream.End(errStopping)
	healthy.Accept()
	assert.EqualValues(t, 2, dials.Load(), "a replica that has served is tried again first")
	assert.ErrorContains(t, c.SetDialOptions(), "before Run")
}

func TestGoodbye(t *testing.T) {
	registry := scripted.New(t)
	c, err := client.New(configFor(registry))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- c.Run(ctx) }()
	stream := registry.Accept()
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("a")))

	cancel()
	assert.True(t, stream.Goodbye())
	assert.NotErrorIs(t, stream.Closed(), io.EOF, "a half-close would make the instance an observer")
	require.NoError(t, <-result)
}

func TestInitialNamesWhatIsServedWithoutWaitingForCalls(t *testing.T) {
	initial := make(chan []string, 2)
	handler := newRecorder().handler()
	handler.Initial = func(served []client.Namespace) {
		var names []string
		for _, namespace := range served {
			names = append(names, namespace.Name)
		}
		initial <- names
	}
	_, registry, stream := start(t, handler)
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("added")))
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("removed")))
	stream.End(errStopping)

	stream = registry.Accept()
	stream.Send(scripted.Remove, "", scripted.Namespace("removed"))
	stream.Send(scripted.Add, "", scripted.Namespace("slow"))
	stream.Synced()
	assert.Equal(t, []string{"added", "slow"}, <-initial)

	stream.End(errStopping)
	stream = registry.Accept()
	stream.Synced()
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("later")))
	assert.Empty(t, initial, "Initial is called once")
}
