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

func describe(retractions ...*nsregistryv1.Retraction) []string {
	var lines []string
	for _, r := range retractions {
		lines = append(lines, r.GetName()+" "+r.GetUid()+": "+r.GetError())
	}
	return lines
}

func TestRetractionKeepsTheStream(t *testing.T) {
	c, _, stream := start(t, client.Handler{})
	for _, name := range []string{"a", "b", "last"} {
		require.Empty(t, stream.Do(scripted.Add, scripted.Namespace(name)))
	}
	c.Recheck("", "a")
	c.Recheck("", "a")
	c.Retract("", "a", errors.New("now we know"))
	c.Retract("", "b", errors.New("no route"))
	c.Retract("", "b", errors.New("already failed"))
	c.Recheck("", "not-added")
	c.Recheck("no-such-part", "last")
	c.Recheck("", "last")

	assert.Equal(t, []string{"a uid-a: ", "a uid-a: now we know", "b uid-b: no route", "last uid-last: "},
		describe(stream.Retraction(), stream.Retraction(), stream.Retraction(), stream.Retraction()))
	assert.Empty(t, stream.Do(scripted.Resync, scripted.Namespace("b")))
}

func TestSuccessDoesNotUndoARetractionMadeDuringTheCall(t *testing.T) {
	calls := newRecorder()
	c, _, stream := start(t, calls.handler())
	rechecked, failed := stream.Send(scripted.Add, "", scripted.Namespace("slow-a")), stream.Send(scripted.Add, "", scripted.Namespace("slow-b"))
	calls.awaitCalls(t, 2)
	c.Recheck("", "slow-a")
	c.Retract("", "slow-b", errors.New("no route"))
	calls.unblock()

	assert.Equal(t, "no route", stream.Ack(failed))
	assert.Empty(t, stream.Ack(rechecked))
	assert.Equal(t, []string{"slow-a uid-slow-a: "}, describe(stream.Retraction()))
}

func TestNewStreamRepeatsTheFailuresThatStand(t *testing.T) {
	calls := newRecorder()
	handler := calls.handler()
	handler.Add = func(context.Context, client.Namespace) error { return errors.New("no room") }
	_, registry, stream := start(t, handler)
	for _, name := range []string{"failed", "healed", "slow-retry"} {
		require.NotEmpty(t, stream.Do(scripted.Add, scripted.Namespace(name)))
	}
	require.Empty(t, stream.Do(scripted.Resync, scripted.Namespace("healed")))
	stream.Send(scripted.Resync, "", scripted.Namespace("slow-retry"))
	calls.awaitCalls(t, 2)

	stream.End(errStopping)
	assert.ElementsMatch(t, []string{"failed uid-failed: no room", "slow-retry uid-slow-retry: no room"}, describe(registry.Accept().Failures...))
}
