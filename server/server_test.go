package server

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func TestACallKeepsItsTokenAnswerAndStatus(t *testing.T) {
	bothWays(t, func(t *testing.T, _, via *replica) {
		record, err := via.get(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer mine"), "team-a")
		require.NoError(t, err)
		assert.Equal(t, "team-a", record.GetName())
		assert.Equal(t, "Bearer mine", record.GetReason())

		_, err = via.get(t.Context(), "missing")
		assert.ErrorIs(t, err, status.Error(codes.NotFound, "it is not labelled"))

		watch, err := via.WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{Name: "team-b"})
		require.NoError(t, err)
		change, err := watch.Recv()
		require.NoError(t, err)
		assert.Equal(t, []string{"team-b"}, change.GetDeleted())
		_, err = watch.Recv()
		assert.ErrorIs(t, err, io.EOF)
	})
}

func TestAHalfCloseIsToldFromLeaving(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		observer, served := via.subscribe(t.Context(), t, leading)
		require.NoError(t, observer.CloseSend())
		assert.ErrorIs(t, served.Closed(), io.EOF)
		served.Synced()
		_, err := observer.Recv()
		require.NoError(t, err)

		ctx, leave := context.WithCancel(t.Context())
		_, served = via.subscribe(ctx, t, leading)
		leave()
		assert.Equal(t, codes.Canceled, status.Code(served.Closed()))
	})
}

func TestTraceContextReachesTheLeader(t *testing.T) {
	leading := startLeader(t)
	trace := metadata.Pairs("traceparent", "00-1-2-01", "tracestate", "a=b", "baggage", "c=d", "x-b3-traceid", "1", "grpc-trace-bin", "\x00\xff")
	ctx := metadata.NewOutgoingContext(t.Context(), metadata.Join(trace, metadata.Pairs("l5d-dst-override", "the standby")))

	_, served := startStandby(t, leading).subscribe(ctx, t, leading)

	assert.Subset(t, served.Metadata, trace)
	assert.NotContains(t, served.Metadata, "l5d-dst-override")
}

func TestAPanicInAHandlerFailsOneCallAndRevealsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		bystander, served := via.subscribe(t.Context(), t, leading)
		victim, err := via.Subscribe(t.Context())
		require.NoError(t, err)
		say(t, victim, "panic")
		_, unaryErr := via.get(t.Context(), "panic")
		for _, err := range []error{unaryErr, drain(victim)} {
			assert.ErrorIs(t, err, rpcerror.New(codes.Internal, rpcerror.Internal, "internal error; the registry's log has the details"))
		}

		logged := leading.logs.FilterMessage("a call panicked").All()
		require.Len(t, logged, 2)
		assert.Contains(t, logged[0].ContextMap()["stack"], "echoService")
		served.Synced()
		_, err = bystander.Recv()
		assert.NoError(t, err)
	})
}

func TestAMessageOverTheLimitIsRefused(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		large := strings.Repeat("x", maxMessageBytes)
		_, err := via.get(t.Context(), large[:maxMessageBytes-16])
		assert.NoError(t, err)
		_, err = via.get(t.Context(), large)
		assert.Equal(t, codes.ResourceExhausted, status.Code(err))

		stream, _ := via.subscribe(t.Context(), t, leading)
		_ = stream.Send(&nsregistryv1.SubscribeRequest{Hello: &nsregistryv1.Hello{Instance: large}})
		err = drain(stream)
		assert.Equal(t, codes.ResourceExhausted, status.Code(err))
		assert.ErrorContains(t, err, "1048576")
	})
}

func TestStoppingEndsEveryStreamWhateverItsClientDoes(t *testing.T) {
	bothWays(t, func(t *testing.T, leading, via *replica) {
		idle, servedIdle := via.subscribe(t.Context(), t, leading)
		stuck, servedStuck := via.subscribe(t.Context(), t, leading)
		flooded := leading.service.flood(t, servedStuck)

		via.stop()

		assert.ErrorIs(t, drain(idle), errStopping)
		assert.Error(t, servedIdle.Closed())
		assert.Error(t, <-flooded)
		assert.Equal(t, codes.Unavailable, status.Code(drain(stuck)))
		assert.Less(t, leading.service.sent.Load(), int32(8), "nothing buffers for a client that does not read")
	})
}

func TestStoppingDoesNotWaitForAHandshake(t *testing.T) {
	leading := startLeader(t)
	stream, _ := leading.subscribe(t.Context(), t, leading)
	silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", leading.identity.Address())
	require.NoError(t, err)
	defer silent.Close()
	_, err = silent.Read(make([]byte, 1))
	require.NoError(t, err)

	leading.stop()

	assert.ErrorIs(t, drain(stream), errStopping)
}

func TestHealthFollowsReadinessAndNeedsNoLeader(t *testing.T) {
	r := startReplica(t, 0)
	health := healthv1.NewHealthClient(r.conn)
	watch, err := health.Watch(t.Context(), &healthv1.HealthCheckRequest{Service: "nsregistry.v1.AdminService"})
	require.NoError(t, err)

	for _, want := range []healthv1.HealthCheckResponse_ServingStatus{healthv1.HealthCheckResponse_SERVING, healthv1.HealthCheckResponse_NOT_SERVING} {
		r.notReady.Store(want == healthv1.HealthCheckResponse_NOT_SERVING)
		watched, err := watch.Recv()
		require.NoError(t, err)
		assert.Equal(t, want, watched.GetStatus())
		checked, err := health.Check(t.Context(), &healthv1.HealthCheckRequest{})
		require.NoError(t, err)
		assert.Equal(t, want, checked.GetStatus())
	}
}
