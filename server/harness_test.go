package server

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// scriptedLeadership has the terms that a test gives it.
type scriptedLeadership struct {
	mu         sync.Mutex
	term       leader.Term
	endTerm    context.CancelFunc
	fenced     atomic.Bool
	superseded chan leader.Identity
	// asked counts the calls of Term, and fences the times that AwaitLeading found the fence closed.
	asked, fences atomic.Int32
}

func (l *scriptedLeadership) begin(t *testing.T, term leader.Term) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endTerm != nil {
		l.endTerm()
	}
	term.Context, l.endTerm = context.WithCancel(t.Context())
	l.term = term
}

func (l *scriptedLeadership) Term() leader.Term {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked.Add(1)
	return l.term
}

func (l *scriptedLeadership) AwaitLeading(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
		if l.fenced.Load() {
			l.fences.Add(1)
			return false, nil
		}
		return true, nil
	})
}

func (*scriptedLeadership) Problem() error { return nil }

func (l *scriptedLeadership) Superseded(old leader.Identity) { l.superseded <- old }

// echoService does what its caller's request asks for.
type echoService struct {
	nsregistryv1.UnimplementedAdminServiceServer
	streams chan *scripted.Stream
	sent    atomic.Int32
	// slow says that a call for "slow" has begun, and then lets it finish.
	slow chan struct{}
}

func (s *echoService) GetNamespace(ctx context.Context, request *nsregistryv1.GetNamespaceRequest) (*nsregistryv1.GetNamespaceResponse, error) {
	switch request.GetName() {
	case "panic":
		panic("a secret of the handler's")
	case "slow":
		s.slow <- struct{}{}
		select {
		case <-s.slow:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	case "missing":
		return nil, status.Error(codes.NotFound, "it is not labelled")
	}
	token := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")
	return &nsregistryv1.GetNamespaceResponse{Namespace: &nsregistryv1.NamespaceRecord{Name: request.GetName(), Reason: token}}, nil
}

func (s *echoService) WatchNamespaces(request *nsregistryv1.WatchNamespacesRequest, stream nsregistryv1.AdminService_WatchNamespacesServer) error {
	return stream.Send(&nsregistryv1.WatchNamespacesResponse{Deleted: []string{request.GetName()}})
}

// script does what the hello's instance says, and hands the stream to the test.
func (s *echoService) script(stream *scripted.Stream) error {
	if stream.Hello.GetInstance() == "panic" {
		panic("a secret of the handler's")
	}
	stream.Synced()
	s.streams <- stream
	return stream.Wait()
}

// flood sends to a client that does not read, and reports the error that ends it.
func (s *echoService) flood(t *testing.T, stream *scripted.Stream) <-chan error {
	t.Helper()
	large := &nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{{Part: strings.Repeat("x", 900<<10)}}}
	ended := make(chan error, 1)
	go func() {
		for {
			if err := stream.Respond(large); err != nil {
				ended <- err
				return
			}
			s.sent.Add(1)
		}
	}()
	// One message overfills the window, so the next blocks.
	eventually(t, func() bool { return s.sent.Load() > 0 })
	return ended
}

// replica is a Server on loopback, with a client of its own.
type replica struct {
	nsregistryv1.RegistryServiceClient
	nsregistryv1.AdminServiceClient
	server     *Server
	conn       *grpc.ClientConn
	identity   leader.Identity
	leadership *scriptedLeadership
	service    *echoService
	notReady   atomic.Bool
	logs       *observer.ObservedLogs
	// stop returns once Serve has.
	stop func()
}

// startReplica starts one that knows no leader, and whose calls wait that long for one.
func startReplica(t *testing.T, leaderWait time.Duration) *replica {
	t.Helper()
	return startReplicaWithLease(t, leaderWait, time.Hour)
}

func startReplicaWithLease(t *testing.T, leaderWait, leaseDuration time.Duration) *replica {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	core, logs := observer.New(zap.InfoLevel)
	r := &replica{
		identity:   leader.Identity("replica@" + listener.Addr().String()),
		leadership: &scriptedLeadership{superseded: make(chan leader.Identity, 1)},
		service:    &echoService{streams: make(chan *scripted.Stream, 8), slow: make(chan struct{})},
		logs:       logs,
	}
	r.leadership.begin(t, leader.Term{})
	server := New(Options{
		Registry: scripted.Service{Script: r.service.script}, Admin: r.service, Leadership: r.leadership, LeaseDuration: leaseDuration,
		Log: zap.New(core), Metrics: prometheus.NewRegistry(),
		Ready: func() error {
			if r.notReady.Load() {
				return errors.New("not ready")
			}
			return nil
		},
	})
	server.router.leaderWait = leaderWait
	r.server = server

	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-served)
	})
	t.Cleanup(r.stop)

	r.conn, err = grpc.NewClient(listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))
	require.NoError(t, err)
	t.Cleanup(func() { r.conn.Close() })
	r.RegistryServiceClient, r.AdminServiceClient = nsregistryv1.NewRegistryServiceClient(r.conn), nsregistryv1.NewAdminServiceClient(r.conn)
	return r
}

func startLeader(t *testing.T) *replica {
	t.Helper()
	r := startReplica(t, time.Minute)
	r.leadership.begin(t, leader.Term{Leader: r.identity, Ours: true})
	return r
}

func startStandby(t *testing.T, of *replica) *replica {
	t.Helper()
	r := startReplica(t, time.Minute)
	r.leadership.begin(t, leader.Term{Leader: of.identity})
	return r
}

// bothWays runs a test with via as the leader itself, and as a standby.
func bothWays(t *testing.T, test func(t *testing.T, leading, via *replica)) {
	t.Helper()
	t.Run("directly", func(t *testing.T) {
		leading := startLeader(t)
		test(t, leading, leading)
	})
	t.Run("through a standby", func(t *testing.T) {
		leading := startLeader(t)
		test(t, leading, startStandby(t, leading))
	})
}

func say(t *testing.T, stream nsregistryv1.RegistryService_SubscribeClient, word string) {
	t.Helper()
	require.NoError(t, stream.Send(&nsregistryv1.SubscribeRequest{Hello: &nsregistryv1.Hello{Instance: word}}))
}

// subscribe returns both ends of a stream to the leader.
func (r *replica) subscribe(ctx context.Context, t *testing.T, leading *replica) (nsregistryv1.RegistryService_SubscribeClient, *scripted.Stream) {
	t.Helper()
	stream, err := r.Subscribe(ctx)
	require.NoError(t, err)
	say(t, stream, "hello")
	response, err := stream.Recv()
	require.NoError(t, err)
	require.True(t, response.GetSynced())
	return stream, <-leading.service.streams
}

// getLater returns where the error of a call will arrive.
func (r *replica) getLater(ctx context.Context, name string) <-chan error {
	answered := make(chan error, 1)
	go func() {
		_, err := r.get(ctx, name)
		answered <- err
	}()
	return answered
}

func (r *replica) get(ctx context.Context, name string) (*nsregistryv1.NamespaceRecord, error) {
	response, err := r.GetNamespace(ctx, &nsregistryv1.GetNamespaceRequest{Name: name})
	return response.GetNamespace(), err
}

// drain reads a stream to its end, and returns its status.
func drain(stream nsregistryv1.RegistryService_SubscribeClient) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond)
}
