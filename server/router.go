package server

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

// leaderWait is how long a call waits for a leader. It spans a clean handover,
// and keeps clients from backing off far during an unclean one.
const leaderWait = 3 * time.Second

var errLeaderChanged = rpcerror.New(codes.Unavailable, rpcerror.NoLeader, "the registry's leader has changed or is stopping; call again")

// router takes each call to the leader, whether that is this replica or another.
type router struct {
	leadership Leadership
	ready      func() error
	leaders    *leaderConns
	leaderWait time.Duration
	reach      *reachability
}

func newRouter(options Options, replicas credentials.TransportCredentials) *router {
	r := &router{leadership: options.Leadership, ready: options.Ready, leaders: &leaderConns{credentials: replicas}, leaderWait: leaderWait}
	r.reach = &reachability{router: r, tolerance: options.LeaseDuration * 3 / 2}
	return r
}

// route is where one call goes. The call must end with the term.
type route struct {
	term leader.Term
	// upstream is the call as begun at the leader, unless the term is ours.
	upstream *upstream
}

// needsLeader is false for health and reflection, which each replica answers.
func needsLeader(method string) bool { return strings.HasPrefix(method, "/nsregistry.") }

func (r *router) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if !needsLeader(info.FullMethod) {
		return handler(ctx, request)
	}
	for {
		to, err := r.find(ctx, info.FullMethod)
		if err != nil {
			return nil, err
		}
		if to.term.Ours {
			return to.handle(ctx, request, handler)
		}
		// The end of the term closes the connection, and so ends the call.
		response, err := to.upstream.relayUnary(request)
		if !repeatable(info.FullMethod) || !r.leaderLeft(ctx, to.term, err) {
			return response, to.explain(err)
		}
	}
}

func (r route) handle(ctx context.Context, request any, handler grpc.UnaryHandler) (any, error) {
	defer call.EndWith(ctx, r.term.Context, errLeaderChanged)()
	response, err := handler(ctx, request)
	return response, r.explain(err)
}

// repeatable is false for the one call whose second try would fail because the first worked.
func repeatable(method string) bool {
	return method != nsregistryv1.AdminService_ApproveRemovals_FullMethodName
}

// leaderLeft reports whether a forwarded call failed because its term was ending.
func (r *router) leaderLeft(ctx context.Context, term leader.Term, err error) bool {
	if err == nil || ctx.Err() != nil {
		return false
	}
	// A stopping leader fails its calls a moment before it releases the Lease.
	if reason := rpcerror.ReasonOf(err); status.Code(err) == codes.Unavailable && (reason == "" || reason == rpcerror.NoLeader || reason == rpcerror.Stopping) {
		select {
		case <-term.Context.Done():
		case <-ctx.Done():
		case <-time.After(r.leaderWait / 2):
		}
	}
	return term.Context.Err() != nil
}

func (r *router) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if !needsLeader(info.FullMethod) {
		return handler(service, stream)
	}
	to, err := r.find(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	defer call.EndWith(stream.Context(), to.term.Context, errLeaderChanged)()
	if to.term.Ours {
		err = handler(service, fencedStream{ServerStream: stream, leadership: r.leadership})
	} else {
		err = to.upstream.relayStream(stream)
	}
	if to.term.Context.Err() != nil {
		return errLeaderChanged
	}
	return err
}

// explain replaces an error that the end of the term may have caused.
func (r route) explain(err error) error {
	if err != nil && r.term.Context.Err() != nil {
		return errLeaderChanged
	}
	return err
}

// find waits for a leader that can take the call. Nothing of the call has been
// sent when it moves on from one term to the next.
func (r *router) find(ctx context.Context, method string) (route, error) {
	waiting, cancel := context.WithTimeout(ctx, r.leaderWait)
	defer cancel()
	for {
		term := r.leadership.Term()
		if term.Context.Err() != nil && r.leadership.Term() == term {
			return route{}, errStopping
		}
		to, err := r.try(ctx, waiting, term, method)
		if err == nil {
			return to, nil
		}
		select {
		case <-term.Context.Done():
		case <-waiting.Done():
			if ctx.Err() != nil {
				return route{}, status.FromContextError(ctx.Err()).Err()
			}
			r.reach.hangUpIfLost(ctx)
			return route{}, err
		}
	}
}

// try gives up when waiting or the term ends. The route that it returns lasts as long as ctx.
func (r *router) try(ctx, waiting context.Context, term leader.Term, method string) (route, error) {
	waiting, cancel := context.WithCancel(waiting)
	defer cancel()
	defer context.AfterFunc(term.Context, cancel)()

	address := term.Leader.Address()
	switch {
	case term.Ours:
		if r.leadership.AwaitLeading(waiting) != nil {
			return route{}, noLeader("the registry's leader cannot renew its Lease; its log says why")
		}
		// A new leader needs a moment for its first sync. If it needs more, the handler says why.
		_ = wait.PollUntilContextCancel(waiting, 5*time.Millisecond, true, func(context.Context) (bool, error) { return r.ready() == nil, nil })
		return route{term: term}, nil
	case address == "":
		return route{}, noLeader("the registry has no leader yet; its log says why")
	case len(metadata.ValueFromIncomingContext(ctx, forwardedKey)) > 0:
		return route{}, noLeader("the registry's replicas do not agree on a leader yet")
	}
	begun, err := r.leaders.begin(ctx, waiting, term, method)
	if err != nil {
		return route{}, rpcerror.New(codes.Unavailable, rpcerror.LeaderUnreachable,
			"this standby cannot reach the registry's leader at %s: %s", address, status.Convert(err).Message())
	}
	return route{term: term, upstream: begun}, nil
}

func noLeader(why string) error { return rpcerror.New(codes.Unavailable, rpcerror.NoLeader, "%s", why) }

// fencedStream sends only while this replica is sure that it leads.
type fencedStream struct {
	grpc.ServerStream
	leadership Leadership
}

func (s fencedStream) SendMsg(message any) error {
	if s.leadership.AwaitLeading(s.Context()) == nil {
		return s.ServerStream.SendMsg(message)
	}
	if err := s.Context().Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	return errLeaderChanged
}
