package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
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

func TestAStandbyCutOffFromTheLeaderIsUnreadyAndHangsUp(t *testing.T) {
	unreachable, reachable := startLeader(t), startLeader(t)
	unreachable.stop()
	standby := startReplicaWithLease(t, briefly, briefly)
	standby.leadership.begin(t, leader.Term{Leader: unreachable.identity})

	eventually(t, func() bool { return standby.server.Ready() != nil })
	assert.ErrorContains(t, standby.server.Ready(), "cannot reach the leader at "+unreachable.identity.Address())
	_, err := standby.get(t.Context(), "team-a")
	assert.Equal(t, rpcerror.LeaderUnreachable, rpcerror.ReasonOf(err))
	eventually(t, func() bool { return standby.conn.GetState() == connectivity.Idle })

	standby.leadership.begin(t, leader.Term{Leader: reachable.identity})
	eventually(t, func() bool { return standby.server.Ready() == nil })
}

func TestAStandbyStaysReadyWhileADeadLeadersLeaseRunsOut(t *testing.T) {
	dead := startLeader(t)
	dead.stop()
	standby := startReplica(t, briefly)
	standby.leadership.begin(t, leader.Term{Leader: dead.identity})

	_, err := standby.get(t.Context(), "team-a")

	require.Error(t, err)
	assert.NoError(t, standby.server.Ready())
}

func TestACallIsForwardedOnlyOnce(t *testing.T) {
	mistaken := startReplica(t, briefly)
	mistaken.leadership.begin(t, leader.Term{Leader: startLeader(t).identity})

	stream, err := startStandby(t, mistaken).Subscribe(t.Context())
	require.NoError(t, err)
	err = drain(stream)

	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "do not agree on a leader")
}

func TestACallWaitsThroughAHandover(t *testing.T) {
	old, next := startLeader(t), startLeader(t)
	old.stop()
	for _, term := range []leader.Term{{Ours: true}, {Leader: next.identity}} {
		standby := startStandby(t, old)
		asked := standby.leadership.asked.Load()
		answered := standby.getLater(t.Context(), "team-a")
		eventually(t, func() bool { return standby.leadership.asked.Load() > asked })

		standby.leadership.begin(t, term)

		assert.NoError(t, <-answered)
	}
}

func TestAForwardedReadIsTriedAgainAtTheNextLeader(t *testing.T) {
	old, next := startLeader(t), startLeader(t)
	standby := startStandby(t, old)
	answered := standby.getLater(t.Context(), "slow")
	<-old.service.slow

	old.stop()
	standby.leadership.begin(t, leader.Term{Leader: next.identity})

	<-next.service.slow
	next.service.slow <- struct{}{}
	assert.NoError(t, <-answered)
}

func TestACallWaitsForANewLeadersFirstSync(t *testing.T) {
	leading := startLeader(t)
	leading.notReady.Store(true)
	answered := leading.getLater(t.Context(), "team-a")
	assert.Never(t, func() bool { return len(answered) > 0 }, briefly, time.Millisecond)

	leading.notReady.Store(false)
	assert.NoError(t, <-answered)
}

func TestADrainingReplicaFinishesItsCalls(t *testing.T) {
	leading := startLeader(t)
	answered := leading.getLater(t.Context(), "slow")
	<-leading.service.slow

	leading.server.Drain()

	eventually(t, func() bool { return leading.conn.GetState() != connectivity.Ready })
	leading.service.slow <- struct{}{}
	assert.NoError(t, <-answered)
}

// The leader here goes on as a frozen one would: it ends nothing itself.
func TestStreamsEndWithTheTerm(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		idle, servedIdle := via.subscribe(t.Context(), t, leading)
		stuck, servedStuck := via.subscribe(t.Context(), t, leading)
		flooded := leading.service.flood(t, servedStuck)

		via.leadership.begin(t, leader.Term{})

		assert.ErrorIs(t, drain(idle), errLeaderChanged)
		assert.Error(t, servedIdle.Closed())
		assert.Error(t, <-flooded)
		assert.ErrorIs(t, drain(stuck), errLeaderChanged)
	})
}

func TestAFencedLeaderSendsOnlyIfItTurnsOutToLead(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		stream, served := via.subscribe(t.Context(), t, leading)
		provokeFencedSend := func() {
			leading.leadership.fenced.Store(true)
			fences := leading.leadership.fences.Load()
			go served.Synced()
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
