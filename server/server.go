// Package server puts the registry's services on the network: it logs, counts
// and guards each call, and takes it to the leader. It is one of the service's
// own parts, not an API for other programs.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	grpcmetrics "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/server/auth"
	"github.com/fission-nsregistry/nsregistry/server/certs"
	"github.com/fission-nsregistry/nsregistry/server/limit"
)

const (
	// readBufferBytes is small because every connection has one, most are idle, and TLS has its own.
	readBufferBytes  = 512
	handshakeTimeout = 10 * time.Second

	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second
	// minPingInterval is below every client's, or idle streams would die of too_many_pings.
	minPingInterval = 5 * time.Second

	// finishTimeout is short, because it delays a handover.
	finishTimeout = 100 * time.Millisecond
	// drainTimeout is how long a stop waits for clients to read their status.
	drainTimeout = time.Second
)

var errStopping = rpcerror.New(codes.Unavailable, rpcerror.Stopping, "this replica of the registry is stopping")

// Leadership is what the server needs of a leader.Election.
type Leadership interface {
	Term() leader.Term
	AwaitLeading(context.Context) error
	Superseded(leader.Identity)
	Problem() error
}

// Options are the parts of a Server.
type Options struct {
	Registry nsregistryv1.RegistryServiceServer
	Admin    nsregistryv1.AdminServiceServer
	// Ready returns why the replica should get no calls, or nil.
	Ready      func() error
	Leadership Leadership
	// LeaseDuration is how long a dead leader may still hold the Lease.
	LeaseDuration time.Duration
	// Security is nil for no TLS and no auth.
	Security *Security
	Log      *zap.Logger
	Metrics  prometheus.Registerer
}

// Security is TLS and auth, neither of which is safe without the other.
type Security struct {
	Certs *certs.Store
	Guard *auth.Guard
}

// Server is one replica's gRPC server.
type Server struct {
	grpc   *grpc.Server
	health *healthService
	router *router

	// running ends when the server begins to stop.
	running   context.Context
	beginStop context.CancelFunc
	// drained is closed once the last connection has gone, after draining.
	draining sync.Once
	drained  chan struct{}
}

// New returns a Server that has yet to Serve.
func New(options Options) *Server {
	serverCredentials, replicaCredentials := insecure.NewCredentials(), insecure.NewCredentials()
	if security := options.Security; security != nil {
		serverCredentials, replicaCredentials = security.Certs.ServerCredentials(), security.Certs.ReplicaCredentials()
	}
	s := &Server{router: newRouter(options, replicaCredentials), drained: make(chan struct{})}
	s.health = newHealthService(s.Ready, options.Leadership)
	s.running, s.beginStop = context.WithCancel(context.Background())

	metrics := grpcmetrics.NewServerMetrics(grpcmetrics.WithServerHandlingTimeHistogram())
	unary, stream := s.interceptors(options, metrics)
	limits := newCallLimits()
	s.grpc = grpc.NewServer(
		grpc.InTapHandle(limits.begin),
		grpc.ReadBufferSize(readBufferBytes),
		grpc.Creds(serverCredentials),
		grpc.ChainUnaryInterceptor(unary...),
		grpc.ChainStreamInterceptor(stream...),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.MaxHeaderListSize(maxMetadataBytes),
		grpc.MaxConcurrentStreams(maxStreamsPerConnection),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
	)
	nsregistryv1.RegisterRegistryServiceServer(s.grpc, options.Registry)
	nsregistryv1.RegisterAdminServiceServer(s.grpc, options.Admin)
	healthv1.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	limits.learnMethods(s.grpc.GetServiceInfo())

	metrics.InitializeMetrics(s.grpc)
	options.Metrics.MustRegister(metrics)
	return s
}

// Ready returns why the replica should get no calls, or nil.
func (s *Server) Ready() error { return cmp.Or(s.router.ready(), s.router.reach.problem()) }

// Serve answers calls until ctx ends. It then ends each open call with
// UNAVAILABLE, and returns within drainTimeout whatever the clients do.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.beginStop()
	background.Go(func() { s.health.follow(s.running) })
	background.Go(func() { s.router.tellPredecessor(s.running) })
	background.Go(func() { s.router.reach.watch(s.running) })

	served := make(chan error, 1)
	go func() { served <- s.grpc.Serve(limit.NewListener(listener, maxUnauthorizedBytes)) }()
	select {
	case err := <-served:
		if err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			s.stop()
			return fmt.Errorf("cannot serve gRPC: %w", err)
		}
	case <-ctx.Done():
	}
	s.stop()
	return nil
}

// Drain sends callers to other replicas, and gives the calls under way a moment to finish.
func (s *Server) Drain() { s.drain(finishTimeout) }

func (s *Server) drain(timeout time.Duration) (drained bool) {
	s.draining.Do(func() {
		go func() {
			defer close(s.drained)
			s.grpc.GracefulStop()
		}()
	})
	select {
	case <-s.drained:
		return true
	case <-time.After(timeout):
		return false
	}
}

func (s *Server) stop() {
	s.drain(0)
	s.beginStop()
	if !s.drain(drainTimeout) {
		// Not waited for: even Stop waits for a client that never finishes its handshake.
		go s.grpc.Stop()
	}
}
