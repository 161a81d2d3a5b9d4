package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/pkg/leader"
)

const briefly = 50 * time.Millisecond

func TestWithoutALeaderCallsAreUnavailableAndSayWhy(t *testing.T) {
	dead := startLeader(t)
	dead.stop()
	for why, term := range map[string]leader.Term{
		"has no leader yet": {},
		"cannot reach the registry's leader at " + dead.identity.Address(): {Leader: dead.identity},
		"cannot renew its Lease": {Ours: true},
	} {
		r := startReplica(t, briefly)
		r.leadership.fenced.Store(true)
		r.leadership.begin(t, term)

		_, unaryErr := r.get(t.Context(), "team-a")
		stream, err := r.Subscribe(t.Context())
		require.NoError(t, err)
		for _, err := range []error{unaryErr, drain(stream)} {
			assert.Equal(t, codes.Unavailable, status.Code(err))
			assert.ErrorContains(t, err, why)
		}
	}
}

func TestACallIsForwardedOnlyOnce(t *testing.T) {
	mistaken := startReplica(t, briefly)
	mistaken.leadership.begin(t, leader.Term{Leader: startLeader(t).identity})

	_, err := startStandby(t, mistaken).get(t.Context(), "team-a")

	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "do not agree on a leader")
}

func TestACallWaitsThroughAHandover(t *testing.T) {
	old, next := startLeader(t), startLeader(t)
	old.stop()
	for _, term := range []leader.Term{{Ours: true}, {Leader: next.identity}} {
		standby := startStandby(t, old)
		asked := standby.leadership.asked.Load()
		answered := make(chan error)
		go func() {
			_, err := standby.get(t.Context(), "team-a")
			answered <- err
		}()
		eventually(t, func() bool { return standby.leadership.asked.Load() > asked })

		standby.leadership.begin(t, term)

		assert.NoError(t, <-answered)
	}
}

// The leader here goes on as a frozen one would: it ends nothing itself.
func TestStreamsEndWithTheTerm(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		idle, stuck := via.subscribe(t.Context(), t), via.subscribe(t.Context(), t)
		say(t, stuck, "flood")
		eventually(t, func() bool { return leading.service.sent.Load() > 0 })

		via.leadership.begin(t, leader.Term{})

		assert.ErrorIs(t, drain(idle), errLeaderChanged)
		assert.Error(t, <-leading.service.ended)
		assert.Error(t, <-leading.service.ended)
		assert.ErrorIs(t, drain(stuck), errLeaderChanged)
	})
}

func TestAFencedLeaderSendsOnlyIfItTurnsOutToLead(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		stream := via.subscribe(t.Context(), t)
		provokeFencedSend := func() {
			leading.leadership.fenced.Store(true)
			fences := leading.leadership.fences.Load()
			say(t, stream, "news")
			eventually(t, func() bool { return leading.leadership.fences.Load() > fences })
		}

		provokeFencedSend()
		leading.leadership.fenced.Store(false)
		_, err := stream.Recv()
		require.NoError(t, err)

		provokeFencedSend()
		leading.leadership.begin(t, leader.Term{})
		_, err = stream.Recv()
		assert.ErrorIs(t, err, errLeaderChanged)
	})
}

func TestANewLeaderTellsTheOneItReplaced(t *testing.T) {
	old := startLeader(t)
	next := startStandby(t, old)

	next.leadership.begin(t, leader.Term{Leader: next.identity, Ours: true, Predecessor: old.identity})

	assert.Equal(t, old.identity, <-old.leadership.superseded)
}
