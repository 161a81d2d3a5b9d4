package server

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
)

const (
	// supersededKey, on a health check, names a leader that the caller has replaced.
	supersededKey = "nsregistry-superseded"
	noticeTimeout = time.Minute

	// A fixed window bounds what a standby buffers for a client that stopped reading.
	forwardStreamWindow = 256 << 10
	forwardConnWindow   = 4 << 20
)

// leaderConns keeps one connection to the leader of the current term.
type leaderConns struct {
	credentials credentials.TransportCredentials

	mu   sync.Mutex
	term leader.Term
	conn *grpc.ClientConn
}

// to returns a connection that closes when the term ends.
func (c *leaderConns) to(term leader.Term) (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := term.Context.Err(); err != nil {
		return nil, err
	}
	if c.term == term {
		return c.conn, nil
	}
	conn, err := c.dial(term.Leader)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(term.Context, func() { _ = conn.Close() })
	c.term, c.conn = term, conn
	return conn, nil
}

func (c *leaderConns) dial(replica leader.Identity) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+replica.Address(),
		grpc.WithTransportCredentials(c.credentials),
		grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(forwardStreamWindow),
		grpc.WithStaticConnWindowSize(forwardConnWindow),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout, PermitWithoutStream: true}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: handshakeTimeout,
		}),
	)
}

// tellPredecessor waits for this replica to lead, and then tells the old leader,
// which may be cut off from the API server and still hold its subscribers.
//
// The notice is a health check, because such a replica cannot verify a token.
// It names the old leader's identity, which only readers of the Lease know.
func (r *router) tellPredecessor(ctx context.Context) {
	term := r.leadership.Term()
	for !term.Ours {
		select {
		case <-ctx.Done():
			return
		case <-term.Context.Done():
		}
		next := r.leadership.Term()
		if next == term {
			return
		}
		term = next
	}
	if term.Predecessor.Address() == "" {
		return
	}
	conn, err := r.leaders.dial(term.Predecessor)
	if err != nil {
		return
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, supersededKey, string(term.Predecessor)), noticeTimeout)
	defer cancel()
	_, _ = healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{}, grpc.WaitForReady(true))
}
