package cli

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

type (
	watchStream = grpc.ServerStreamingServer[nsregistryv1.WatchNamespacesResponse]
	batches     = []*nsregistryv1.WatchNamespacesResponse
)

// take is what one watch gets. With no end, the stream stays open.
type take struct {
	batches batches
	end     error
}

// scriptedWatches plays one take per watch, and repeats the last.
type scriptedWatches struct {
	nsregistryv1.UnimplementedAdminServiceServer
	takes  []take
	played atomic.Int32
}

func script(takes ...take) *scriptedWatches { return &scriptedWatches{takes: takes} }

func (s *scriptedWatches) WatchNamespaces(_ *nsregistryv1.WatchNamespacesRequest, stream watchStream) error {
	current := s.takes[min(int(s.played.Add(1)), len(s.takes))-1]
	for _, batch := range current.batches {
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	if current.end == nil {
		<-stream.Context().Done()
	}
	return current.end
}

func changed(records ...*nsregistryv1.NamespaceRecord) *nsregistryv1.WatchNamespacesResponse {
	return &nsregistryv1.WatchNamespacesResponse{Namespaces: records}
}

func synced(records ...*nsregistryv1.NamespaceRecord) *nsregistryv1.WatchNamespacesResponse {
	return &nsregistryv1.WatchNamespacesResponse{Namespaces: records, Synced: true}
}

var (
	errNoLeader = status.Error(codes.Unavailable, "no leader")
	errExpired  = status.Error(codes.Unauthenticated, "token expired")
)

// namesAndPhases returns the first two columns of a table.
func namesAndPhases(table string) []string {
	var rows []string
	for line := range strings.Lines(table) {
		rows = append(rows, strings.Join(strings.Fields(line)[:2], " "))
	}
	return rows
}

func TestWatchShowsOnlyWhatChangedAcrossAFailover(t *testing.T) {
	relearned := record("a", active, nil)
	relearned.Source = nsregistryv1.Source_SOURCE_BACKFILL
	s := connect(t, script(
		take{batches{changed(record("a", active, nil)), synced(record("b", failed, nil), record("c", active, nil))}, errNoLeader},
		take{nil, errNoLeader},
		take{batches{changed(record("half", active, nil))}, errNoLeader},
		take{batches{changed(relearned), synced(record("b", active, nil))}, errExpired},
		take{nil, errExpired},
	), "")

	err := s.List(t.Context(), ListOptions{Watch: true})

	assert.Equal(t, []string{"NAME PHASE", "a Active", "b Failed", "c Active", "c <none>", "b Active"}, namesAndPhases(s.stdout.String()))
	assert.ErrorContains(t, err, "token expired", "a refusal of a new stream is final")
	assert.Equal(t, ExitUsage, AsError(err).Code)
	assert.Equal(t, 1, strings.Count(s.stderr.String(), "no leader"), "one note per outage")
}

func TestFilteredWatchShowsARecordLeaveTheFilter(t *testing.T) {
	s := connect(t, script(
		take{batches{
			synced(record("a", active, nil), record("b", failed, nil)),
			changed(record("b", active, nil)),
			changed(record("b", leaving, nil)),
		}, errExpired},
		take{nil, errExpired},
	), "")
	require.Error(t, s.List(t.Context(), ListOptions{Watch: true, Phase: "Failed", NoHeaders: true}))
	assert.Equal(t, []string{"b Failed", "b Active"}, namesAndPhases(s.stdout.String()))
}

func TestWait(t *testing.T) {
	const patience = time.Minute
	stuck := record("b", failed, parts{partAccess: donePart(), "executor": coded(pendingPart("executor"), nsregistryv1.ReasonCode_REASON_CODE_NO_INSTANCE), "router": failedPart("cannot list")})

	for name, c := range map[string]struct {
		options         WaitOptions
		takes           []take
		stdout, failure string
	}{
		"outlasts a failure and a failover": {
			options: WaitOptions{Names: []string{"namespace/b", "a", "a"}, For: ForActive, Timeout: patience},
			takes: []take{
				{nil, errNoLeader},
				{batches{synced(stuck)}, errNoLeader},
				{batches{synced(record("b", active, nil)), changed(record("a", active, nil))}, nil},
			},
			stdout: "a is active\nb is active\n",
		},
		"all leaves out those being removed": {
			options: WaitOptions{All: true, For: ForActive, Timeout: patience},
			takes:   []take{{batches{synced(record("a", active, nil), stuck, record("c", removed, nil)), changed(record("b", leaving, nil))}, nil}},
			stdout:  "1 namespace active\n",
		},
		"all removals": {
			options: WaitOptions{All: true, For: ForRemoved, Timeout: patience},
			takes:   []take{{batches{synced(stuck, record("a", leaving, nil), record("c", removed, nil)), changed(record("a", removed, nil))}, nil}},
			stdout:  "1 namespace removed\n",
		},
		"does not judge by a partial set": {
			options: WaitOptions{All: true, For: ForActive},
			takes:   []take{{batches{changed(record("a", active, nil)), synced(stuck)}, nil}},
			failure: "1 of 2 namespaces not active\nb is failed\n  executor: no instance of executor is connected\n  router: cannot list",
		},
		"does not take a partial set for a removal": {
			options: WaitOptions{Names: []string{"a"}, For: ForRemoved},
			takes:   []take{{batches{changed(), synced(record("a", active, nil))}, nil}},
			failure: "1 of 1 namespace not removed\na is active",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, script(c.takes...), "")
			err := s.Wait(t.Context(), c.options)
			assert.Equal(t, c.stdout, s.stdout.String())
			if c.failure == "" {
				assert.NoError(t, err)
				return
			}
			assert.EqualError(t, err, c.failure)
			assert.Equal(t, ExitFailed, AsError(err).Code)
		})
	}
}

func TestWaitThatNeverSawTheStateIsNotAVerdictOnIt(t *testing.T) {
	s := connect(t, script(take{nil, errNoLeader}), "")
	err := s.Wait(t.Context(), WaitOptions{All: true, For: ForActive, Timeout: 100 * time.Millisecond})
	require.Error(t, err)
	assert.Equal(t, ExitUsage, AsError(err).Code)
}
