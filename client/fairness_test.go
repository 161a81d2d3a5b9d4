package client_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestHangingHandlersDoNotDelayAHealthyTenant(t *testing.T) {
	t.Parallel()
	calls := newRecorder()
	_, _, stream := start(t, calls.handler(), func(c *client.Config) { c.Timeout = time.Hour })
	for i := range 1000 {
		stream.Send(scripted.Add, "", scripted.Namespace(fmt.Sprint("slow-", i)))
	}
	assert.Empty(t, stream.Do(scripted.Add, scripted.Namespace("healthy")))
}

func TestRetriesLeaveHalfOfAStrictBound(t *testing.T) {
	calls := newRecorder()
	_, _, stream := start(t, client.Handler{
		Add: func(_ context.Context, tenant client.Namespace) error {
			if tenant.Name == "healthy" {
				return nil
			}
			return errors.New("broken")
		},
		Resync: calls.call("resync"),
	}, func(c *client.Config) { c.Concurrency, c.Timeout = 4, time.Hour })
	var retries []uint64
	for i := range 10 {
		broken := scripted.Namespace(fmt.Sprint("slow-", i))
		require.NotEmpty(t, stream.Do(scripted.Add, broken))
		retries = append(retries, stream.Send(scripted.Resync, "", broken))
	}
	calls.awaitCalls(t, 2)
	assert.Empty(t, stream.Do(scripted.Add, scripted.Namespace("healthy")))
	assert.Len(t, calls.seen(), 2)

	calls.unblock()
	for _, id := range retries {
		assert.Empty(t, stream.Ack(id))
	}
}

func TestAStrictBoundIsKeptAndHangingCallsMakeRoom(t *testing.T) {
	t.Parallel()
	for _, concurrency := range []int{1, 4} {
		t.Run(fmt.Sprint(concurrency), func(t *testing.T) {
			t.Parallel()
			calls := newRecorder()
			var running atomic.Int32
			counted := func(ctx context.Context, tenant client.Namespace) error {
				assert.LessOrEqual(t, int(running.Add(1)), concurrency)
				defer running.Add(-1)
				return calls.call("add")(ctx, tenant)
			}
			c, _, stream := start(t, client.Handler{Add: counted}, func(c *client.Config) { c.Concurrency, c.Timeout = concurrency, time.Hour })
			var hanging []uint64
			for i := range 500 {
				hanging = append(hanging, stream.Send(scripted.Add, "", scripted.Namespace(fmt.Sprint("slow-", i))))
			}
			stream.Synced()
			require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("healthy")))
			assert.Less(t, len(calls.seen()), 50, "it did not wait for the others to be tried")

			calls.unblock()
			for _, id := range hanging {
				require.Empty(t, stream.Ack(id), "an interrupted call is repeated, and is no failure")
			}
			awaitSynced(t, c)
		})
	}
}

func TestARetryOfAQuickFailureOvertakesThoseOfSlowOnes(t *testing.T) {
	t.Parallel()
	calls := newRecorder()
	hang, proceed := make(chan struct{}), make(chan struct{})
	_, _, stream := start(t, client.Handler{
		Add: func(ctx context.Context, tenant client.Namespace) error {
			if tenant.Name != "quick" {
				<-ctx.Done()
			}
			return errors.New("broken")
		},
		Resync: func(ctx context.Context, tenant client.Namespace) error {
			if tenant.Name == "first" {
				close(hang)
				<-proceed
			}
			return calls.call("resync")(ctx, tenant)
		},
	}, func(c *client.Config) { c.Concurrency, c.Timeout = 3, 1500*time.Millisecond })
	first, second, quick := scripted.Namespace("first"), scripted.Namespace("second"), scripted.Namespace("quick")
	for _, id := range []uint64{stream.Send(scripted.Add, "", first), stream.Send(scripted.Add, "", second), stream.Send(scripted.Add, "", quick)} {
		require.NotEmpty(t, stream.Ack(id))
	}

	// Retries have one slot of the three.
	stream.Send(scripted.Resync, "", first)
	<-hang
	stream.Send(scripted.Resync, "", second)
	stream.Send(scripted.Resync, "", quick)
	require.Empty(t, stream.Do(scripted.Remove, scripted.Namespace("shows-that-both-have-arrived")))
	close(proceed)
	calls.awaitCalls(t, 3)
	assert.Equal(t, []string{"resync first uid-first", "resync quick uid-quick", "resync second uid-second"}, calls.seen())
}
