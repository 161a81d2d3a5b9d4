package client_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestHangingHandlersDoNotHoldUpAHealthyTenant(t *testing.T) {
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

	calls.release()
	for _, id := range retries {
		assert.Empty(t, stream.Ack(id))
	}
}
