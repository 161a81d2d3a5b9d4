package server

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/server/limit"
)

const (
	maxMessageBytes  = 1 << 20
	maxMetadataBytes = 32 << 10
	// maxStreamsPerConnection is above the limit on subscribers, because one
	// standby may carry them all.
	maxStreamsPerConnection = 4096
	// maxUnauthorizedBytes is the budget of all connections without an authorized call.
	maxUnauthorizedBytes = 32 << 20
	// maxLocalCalls bounds one connection's open calls of health and reflection.
	maxLocalCalls       = 16
	maxServiceNameBytes = 256
)

// callLimits charges each call to its connection.
type callLimits struct {
	// unary holds the methods whose request gRPC reads before any interceptor runs.
	unary map[string]bool

	mu         sync.Mutex
	localCalls map[*limit.Conn]int
}

type requestReadKey struct{}

func newCallLimits() *callLimits {
	return &callLimits{unary: map[string]bool{}, localCalls: map[*limit.Conn]int{}}
}

func (l *callLimits) learnMethods(services map[string]grpc.ServiceInfo) {
	for service, info := range services {
		for _, method := range info.Methods {
			l.unary["/"+service+"/"+method.Name] = !method.IsClientStream && !method.IsServerStream
		}
	}
}

func connOf(ctx context.Context) *limit.Conn {
	from, _ := peer.FromContext(ctx)
	return limit.ConnAt(from.Addr)
}

// begin runs when a call's headers arrive, before gRPC has spent anything on it.
func (l *callLimits) begin(ctx context.Context, info *tap.Info) (context.Context, error) {
	conn := connOf(ctx)
	if !needsLeader(info.FullMethodName) {
		if !l.addLocal(conn, 1) {
			return ctx, rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached,
				"a connection may have %d calls of health and reflection open; end one first", maxLocalCalls)
		}
		context.AfterFunc(ctx, func() { l.addLocal(conn, -1) })
	}
	context.AfterFunc(ctx, conn.Open())
	if !l.unary[info.FullMethodName] {
		return ctx, nil
	}
	read := conn.Unread()
	context.AfterFunc(ctx, read)
	return context.WithValue(ctx, requestReadKey{}, read), nil
}

func (l *callLimits) addLocal(conn *limit.Conn, delta int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.localCalls[conn]+delta > maxLocalCalls {
		return false
	}
	if l.localCalls[conn] += delta; l.localCalls[conn] == 0 {
		delete(l.localCalls, conn)
	}
	return true
}

// requestRead is the outermost unary interceptor.
func requestRead(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if read, ok := ctx.Value(requestReadKey{}).(func()); ok {
		read()
	}
	return handler(ctx, request)
}

// authorizedUnary and authorizedStream come after the guard.
func authorizedUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if needsLeader(info.FullMethod) {
		defer connOf(ctx).Authorized()()
	}
	return handler(ctx, request)
}

func authorizedStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if needsLeader(info.FullMethod) {
		defer connOf(stream.Context()).Authorized()()
	}
	return handler(service, stream)
}
