package server

import (
	"context"
	"errors"
	"io"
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

	"github.com/fission-nsregistry/nsregistry/pkg/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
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

func (l *scriptedLeadership) Superseded(old leader.Identity) { l.superseded <- old }

// echoService does what its caller's hello or name asks for.
type echoService struct {
	nsregistryv1.UnimplementedRegistryServiceServer
	nsregistryv1.UnimplementedAdminServiceServer
	// ended has what ended each Subscribe's reading or, in a flood, its sending.
	ended chan error
	sent  atomic.Int32
}

func (s *echoService) GetNamespace(ctx context.Context, request *nsregistryv1.GetNamespaceRequest) (*nsregistryv1.GetNamespaceResponse, error) {
	switch request.GetName() {
	case "panic":
		panic("a secret of the handler's")
	case "missing":
		return nil, status.Error(codes.NotFound, "it is not labelled")
	}
	token := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")
	return &nsregistryv1.GetNamespaceResponse{Namespace: &nsregistryv1.NamespaceRecord{Name: request.GetName(), Reason: token}}, nil
}

func (s *echoService) WatchNamespaces(request *nsregistryv1.WatchNamespacesRequest, stream nsregistryv1.AdminService_WatchNamespacesServer) error {
	return stream.Send(&nsregistryv1.WatchNamespacesResponse{Deleted: []string{request.GetName()}})
}

// Subscribe answers each request with an event, and a half-close with synced.
func (s *echoService) Subscribe(stream nsregistryv1.RegistryService_SubscribeServer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			s.ended <- err
			if errors.Is(err, io.EOF) {
				err = stream.Send(&nsregistryv1.SubscribeResponse{Synced: true})
				<-stream.Context().Done()
			}
			return err
		}
		word := request.GetHello().GetInstance()
		switch word {
		case "panic":
			panic("a secret of the handler's")
		case "flood":
			return s.flood(stream)
		}
		if err := stream.Send(&nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{{Part: word}}}); err != nil {
			return err
		}
	}
}

func (s *echoService) flood(stream nsregistryv1.RegistryService_SubscribeServer) error {
	large := &nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{{Part: strings.Repeat("x", 900<<10)}}}
	for {
		if err := stream.Send(large); err != nil {
			s.ended <- err
			return err
		}
		s.sent.Add(1)
	}
}

// replica is a Server on loopback, with a client of its own.
type replica struct {
	nsregistryv1.RegistryServiceClient
	nsregistryv1.AdminServiceClient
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
func startReplica(t *testing.T, patience time.Duration) *replica {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	core, logs := observer.New(zap.InfoLevel)
	r := &replica{
		identity:   leader.Identity("replica@" + listener.Addr().String()),
		leadership: &scriptedLeadership{superseded: make(chan leader.Identity, 1)},
		service:    &echoService{ended: make(chan error, 8)},
		logs:       logs,
	}
	r.leadership.begin(t, leader.Term{})
	server := New(Options{
		Registry: r.service, Admin: r.service, Leadership: r.leadership, Log: zap.New(core), Metrics: prometheus.NewRegistry(),
		Ready: func() error {
			if r.notReady.Load() {
				return errors.New("not ready")
			}
			return nil
		},
	})
	server.router.patience = patience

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

// subscribe returns a stream that has been through the leader's handler.
func (r *replica) subscribe(ctx context.Context, t *testing.T) nsregistryv1.RegistryService_SubscribeClient {
	t.Helper()
	stream, err := r.Subscribe(ctx)
	require.NoError(t, err)
	say(t, stream, "hello")
	response, err := stream.Recv()
	require.NoError(t, err)
	require.Equal(t, "hello", response.GetEvents()[0].GetPart())
	return stream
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
