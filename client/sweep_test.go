package client_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// startSweeper runs a client with one slot for each of the parts env and pkg.
func startSweeper(t *testing.T, handler client.Handler, sweep handlerFunc) (*client.Client, *scripted.Stream) {
	t.Helper()
	registry := scripted.New(t)
	config := configFor(registry)
	config.Concurrency = 1
	c, err := client.New(config)
	require.NoError(t, err)
	require.NoError(t, errors.Join(c.Handle("env", handler), c.Handle("pkg", handler), c.HandleSweep(sweep)))
	require.ErrorContains(t, c.HandleSweep(sweep), "already has a sweep")
	run(t, c)
	return c, registry.Accept()
}

func TestSweepFollowsTheLastRemove(t *testing.T) {
	calls := newRecorder()
	_, stream := startSweeper(t, client.Handler{Remove: calls.call("remove")}, calls.call("sweep"))
	assert.Contains(t, stream.Hello.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_SWEEP)
	stream.Synced()
	a := scripted.Namespace("a")
	for _, part := range []string{"env", "pkg"} {
		require.Empty(t, stream.Ack(stream.Send(scripted.Add, part, a)))
	}
	for _, part := range []string{"env", "pkg"} {
		require.Empty(t, stream.Ack(stream.Sweep(part, a)))
	}
	require.Empty(t, stream.Ack(stream.Sweep("env", scripted.Namespace("never-added"))))
	assert.Equal(t, []string{"remove a uid-a", "remove a uid-a", "sweep a uid-a", "sweep never-added uid-never-added"}, calls.seen())
}

func TestSweepRunsOnlyWhenAskedAndNeverInANamespaceThatAPartHas(t *testing.T) {
	_, stream := startSweeper(t, client.Handler{}, func(context.Context, client.Namespace) error { return errors.New("swept") })
	stream.Synced()
	old, recreated := scripted.Namespace("a"), scripted.Namespace("a")
	recreated.Uid = "uid-new"
	assert.Equal(t, "swept", stream.Ack(stream.Sweep("env", old)))
	assert.Empty(t, stream.Ack(stream.Send(scripted.Remove, "env", old)))

	require.Empty(t, stream.Ack(stream.Send(scripted.Add, "pkg", recreated)))
	assert.Empty(t, stream.Ack(stream.Sweep("env", old)))
}

func TestSweepDelaysNeitherReadinessNorOtherTenants(t *testing.T) {
	calls := newRecorder()
	c, stream := startSweeper(t, client.Handler{Add: calls.call("add")}, calls.call("sweep"))
	removal := stream.Sweep("env", scripted.Namespace("slow"))
	require.Empty(t, stream.Ack(stream.Send(scripted.Add, "env", scripted.Namespace("a"))))
	assert.Equal(t, []string{"add a uid-a"}, calls.seen(), "a sweep waits until all the initial tenants are known")

	stream.Synced()
	awaitSynced(t, c)
	calls.awaitCalls(t, 2)
	assert.False(t, stream.Acked(removal))
	calls.unblock()
	assert.Empty(t, stream.Ack(removal))
}

func TestSweepStopsWhenTheTenantMayBeServedAgain(t *testing.T) {
	calls := newRecorder()
	sweep := func(ctx context.Context, tenant client.Namespace) error {
		_ = calls.call("sweep")(ctx, tenant)
		<-ctx.Done()
		return calls.call("stopped")(ctx, tenant)
	}
	_, stream := startSweeper(t, client.Handler{Add: calls.call("add")}, sweep)
	stream.Synced()
	stream.Sweep("env", scripted.Namespace("a"))
	calls.awaitCalls(t, 1)
	require.Empty(t, stream.Ack(stream.Send(scripted.Add, "pkg", scripted.Namespace("a"))))
	assert.Equal(t, []string{"sweep a uid-a", "stopped a uid-a", "add a uid-a"}, calls.seen())

	stream.Sweep("env", scripted.Namespace("b"))
	calls.awaitCalls(t, 4)
	stream.End(errStopping)
	calls.awaitCalls(t, 5)
}
