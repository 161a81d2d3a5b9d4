package client_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestEveryFailureIsANegativeAckWithText(t *testing.T) {
	for name, tc := range map[string]struct {
		fail func() error
		want string
	}{
		"error":         {func() error { return errors.New("no room") }, "no room"},
		"empty error":   {func() error { return errors.New(" ") }, "the handler failed with an empty message"},
		"invalid UTF-8": {func() error { return errors.New("a\xffb") }, "a\uFFFDb"},
		"long error":    {func() error { return errors.New(strings.Repeat("€", 1000)) }, strings.Repeat("€", 341)},
		"panic":         {func() error { panic("boom") }, "panic: boom"},
		"typed nil":     {func() error { return (*fs.PathError)(nil) }, "panic: runtime error: invalid memory address or nil pointer dereference"},
		"Goexit":        {func() error { runtime.Goexit(); return nil }, "the handler ended its goroutine without returning"},
	} {
		t.Run(name, func(t *testing.T) {
			fail := func(context.Context, client.Namespace) error { return tc.fail() }
			c, _, stream := start(t, client.Handler{Add: fail, Remove: fail})
			assert.Equal(t, tc.want, stream.Do(scripted.Add, scripted.Namespace("a")))
			assert.Equal(t, tc.want, stream.Do(scripted.Remove, scripted.Namespace("a")))
			assert.True(t, c.Has("a"), "the client has a namespace until a remove succeeds")
		})
	}
}

func TestHandlerThatHeedsItsDeadlineSaysWhy(t *testing.T) {
	_, _, stream := start(t, client.Handler{Add: func(ctx context.Context, _ client.Namespace) error {
		<-ctx.Done()
		return fmt.Errorf("waiting for the pool: %w", ctx.Err())
	}}, func(c *client.Config) { c.Timeout = time.Second })
	assert.Equal(t, "waiting for the pool: context deadline exceeded", stream.Do(scripted.Add, scripted.Namespace("a")))
}

func TestStuckHandlerFailsAndIsNeverOverlapped(t *testing.T) {
	unstick := make(chan struct{})
	var calls atomic.Int32
	c, _, stream := start(t, client.Handler{Add: func(context.Context, client.Namespace) error {
		calls.Add(1)
		<-unstick
		return nil
	}}, func(c *client.Config) { c.Timeout = 200 * time.Millisecond })
	a := scripted.Namespace("a")

	first, queued := stream.Send(scripted.Add, "", a), stream.Send(scripted.Resync, "", a)
	stream.Synced()
	assert.Equal(t, "the handler did not return within 200ms", stream.Ack(first))
	assert.Contains(t, stream.Ack(queued), "has still not returned")
	assert.Contains(t, stream.Do(scripted.Resync, a), "has still not returned")
	assert.EqualValues(t, 1, calls.Load())
	awaitSynced(t, c)

	close(unstick)
	for stream.Do(scripted.Resync, a) != "" {
		runtime.Gosched()
	}
	assert.GreaterOrEqual(t, calls.Load(), int32(2))
}

func TestManyLongErrorsStayUnderTheMessageLimit(t *testing.T) {
	_, _, stream := start(t, client.Handler{Add: func(context.Context, client.Namespace) error {
		return errors.New(strings.Repeat("x", 2000))
	}})
	var ids []uint64
	for i := range 3000 {
		ids = append(ids, stream.Send(scripted.Add, "", scripted.Namespace(fmt.Sprint("n", i))))
	}
	for _, id := range ids {
		require.Len(t, stream.Ack(id), 1024)
	}
}

func TestRunCancelsCallsWaitsForThemAndRemovesNothing(t *testing.T) {
	registry := scripted.New(t)
	c, err := client.New(configFor(registry))
	require.NoError(t, err)
	calls := newRecorder()
	var returned atomic.Bool
	handler := calls.handler()
	handler.Add = func(ctx context.Context, namespace client.Namespace) error {
		defer returned.Store(true)
		return calls.call("add")(ctx, namespace)
	}
	require.NoError(t, c.Handle("", handler))
	stop := run(t, c)
	stream := registry.Accept()
	id := stream.Send(scripted.Add, "", scripted.Namespace("slow"))
	calls.awaitCalls(t, 1)

	stop()
	assert.True(t, returned.Load())
	assert.Equal(t, []string{"add slow uid-slow"}, calls.seen())
	assert.False(t, stream.Acked(id), "a shutdown is not the tenant's failure")
	assert.ErrorContains(t, c.WaitSynced(t.Context()), "the client stopped")
	assert.ErrorContains(t, c.Run(t.Context()), "already called")
}
