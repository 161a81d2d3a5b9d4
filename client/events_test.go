package client_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestEachEventCallsItsHandler(t *testing.T) {
	calls := newRecorder()
	c, _, stream := start(t, calls.handler())
	a := scripted.Namespace("a")

	require.Empty(t, stream.Do(scripted.Add, a))
	a.Labels = map[string]string{"tier": "large"}
	require.Empty(t, stream.Do(scripted.Resync, a))
	got, ok := c.Get("a")
	require.True(t, ok)
	assert.Equal(t, client.Namespace{Name: "a", UID: "uid-a", Labels: a.GetLabels(), AccessNamespaces: []string{"a"}}, got)

	require.Empty(t, stream.Do(scripted.Remove, a))
	assert.Equal(t, []string{"add a uid-a", "resync a uid-a", "remove a uid-a"}, calls.seen())
	assert.Empty(t, c.Snapshot())
}

func TestResyncDefaultsToAdd(t *testing.T) {
	calls := newRecorder()
	_, _, stream := start(t, client.Handler{Add: calls.call("add")})
	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("a")))
	require.Empty(t, stream.Do(scripted.Resync, scripted.Namespace("a")))
	require.Empty(t, stream.Do(scripted.Remove, scripted.Namespace("a")))
	assert.Equal(t, []string{"add a uid-a", "add a uid-a"}, calls.seen())
}

func TestRemoveGetsTheWholeNamespace(t *testing.T) {
	removed := make(chan client.Namespace, 1)
	_, _, stream := start(t, client.Handler{Remove: func(_ context.Context, namespace client.Namespace) error {
		removed <- namespace
		return nil
	}})
	tenant := scripted.Namespace("default")
	tenant.AccessNamespaces = []string{"default", "functions"}
	require.Empty(t, stream.Do(scripted.Add, tenant))
	require.Empty(t, stream.Do(scripted.Remove, tenant))
	assert.Equal(t, tenant.GetAccessNamespaces(), (<-removed).AccessNamespaces)
}

func TestStaleEventsAreJudgedByWhatThePartHas(t *testing.T) {
	calls := newRecorder()
	c, _, stream := start(t, calls.handler())
	old, recreated := scripted.Namespace("a"), scripted.Namespace("a")
	recreated.Uid = "uid-new"

	require.Empty(t, stream.Do(scripted.Remove, old))
	require.Empty(t, stream.Do(scripted.Resync, old))
	require.Empty(t, stream.Do(scripted.Add, old))
	require.Empty(t, stream.Do(scripted.Add, recreated))
	require.Empty(t, stream.Do(scripted.Remove, old))

	assert.Equal(t, []string{"add a uid-a", "resync a uid-a", "remove a uid-a", "add a uid-new"}, calls.seen())
	assert.True(t, c.Has("a"))
}

func TestCallsForOneNamespaceAreInOrderAndOthersDoNotWait(t *testing.T) {
	calls := newRecorder()
	c, _, stream := start(t, calls.handler())
	slow := scripted.Namespace("slow")
	stream.Send(scripted.Add, "", slow)
	removal := stream.Send(scripted.Remove, "", slow)
	calls.awaitCalls(t, 1)

	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("b")))
	assert.Equal(t, []string{"add slow uid-slow", "add b uid-b"}, calls.seen())
	assert.True(t, c.Has("slow"), "the client has a namespace from the start of its add")

	calls.unblock()
	require.Empty(t, stream.Ack(removal))
	assert.False(t, c.Has("slow"))
}

func TestConcurrencyIsBoundedForEachPart(t *testing.T) {
	registry := scripted.New(t)
	config := configFor(registry)
	config.Concurrency = 3
	c, err := client.New(config)
	require.NoError(t, err)
	calls := newRecorder()
	require.NoError(t, c.Handle("env", calls.handler()))
	require.NoError(t, c.Handle("pkg", client.Handler{}))
	run(t, c)
	stream := registry.Accept()
	assert.Equal(t, []string{"env", "pkg"}, stream.Hello.GetParts())

	var ids []uint64
	for i := range 10 {
		ids = append(ids, stream.Send(scripted.Add, "env", scripted.Namespace(fmt.Sprint("slow-", i))))
	}
	calls.awaitCalls(t, 3)
	require.Empty(t, stream.Ack(stream.Send(scripted.Add, "pkg", scripted.Namespace("a"))))
	assert.Len(t, calls.seen(), 3)

	calls.unblock()
	for _, id := range ids {
		require.Empty(t, stream.Ack(id))
	}
}

func TestTheClientHasANamespaceUntilEveryPartLetsGo(t *testing.T) {
	registry := scripted.New(t)
	c, err := client.New(configFor(registry))
	require.NoError(t, err)
	require.NoError(t, c.Handle("env", client.Handler{}))
	require.NoError(t, c.Handle("pkg", client.Handler{}))
	run(t, c)
	stream := registry.Accept()
	for _, name := range []string{"b", "a"} {
		for _, part := range []string{"env", "pkg"} {
			require.Empty(t, stream.Ack(stream.Send(scripted.Add, part, scripted.Namespace(name))))
		}
	}

	require.Empty(t, stream.Ack(stream.Send(scripted.Remove, "env", scripted.Namespace("a"))))
	snapshot := c.Snapshot()
	require.Len(t, snapshot, 2)
	assert.Equal(t, []string{"a", "b"}, []string{snapshot[0].Name, snapshot[1].Name})

	require.Empty(t, stream.Ack(stream.Send(scripted.Remove, "pkg", scripted.Namespace("a"))))
	assert.False(t, c.Has("a"))
}

func TestCallersCannotChangeWhatTheClientHas(t *testing.T) {
	c, _, stream := start(t, client.Handler{Add: func(_ context.Context, namespace client.Namespace) error {
		namespace.Labels["tier"] = "handler"
		return nil
	}})
	a := scripted.Namespace("a")
	a.Labels = map[string]string{"tier": "small"}
	require.Empty(t, stream.Do(scripted.Add, a))
	c.Snapshot()[0].AccessNamespaces[0] = "snapshot"

	got, _ := c.Get("a")
	assert.Equal(t, a.GetLabels(), got.Labels)
	assert.Equal(t, []string{"a"}, got.AccessNamespaces)
}

func TestEventsFromANewerRegistryAreRefused(t *testing.T) {
	c, _, stream := start(t, client.Handler{})
	assert.Contains(t, stream.Do(99, scripted.Namespace("a")), "unknown event type 99")
	assert.Contains(t, stream.Ack(stream.Send(scripted.Add, "other", scripted.Namespace("a"))), `no part "other"`)
	assert.Empty(t, c.Snapshot())
}
