// Package call lets a gRPC call be ended from outside its handler. It is one of
// the service's own parts, not an API for other programs.
package call

import (
	"context"
	"errors"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"google.golang.org/grpc"
)

type cancelKey struct{}

// endedError tells a reason given to End from a client's leaving.
type endedError struct{ reason error }

func (e endedError) Error() string { return e.reason.Error() }

// End ends the call that ctx belongs to with reason, a gRPC status. The first
// reason counts. The call must have passed Interruptible or InterruptibleUnary.
func End(ctx context.Context, reason error) {
	cancel, ok := ctx.Value(cancelKey{}).(context.CancelCauseFunc)
	if !ok {
		panic("call.End on a call that is not interruptible")
	}
	cancel(endedError{reason})
}

// EndWith calls End when other ends, unless stop is called first.
func EndWith(ctx, other context.Context, reason error) (stop func() bool) {
	return context.AfterFunc(other, func() { End(ctx, reason) })
}

// InterruptibleUnary is a grpc.UnaryServerInterceptor under which End cancels
// the handler's context, and replaces the error that it returns.
func InterruptibleUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	ctx, cancel := begin(ctx)
	defer cancel(nil)
	response, err := handler(ctx, request)
	if reason := reasonEnded(ctx); err != nil && reason != nil {
		return nil, reason
	}
	return response, err
}

// Interruptible is a grpc.StreamServerInterceptor under which End ends the
// stream at once. gRPC unblocks a Send or a Recv only when the call has
// returned, so what follows runs in a goroutine of its own, and must recover
// from its own panics.
func Interruptible(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, cancel := begin(stream.Context())
	defer cancel(nil)
	returned := make(chan error, 1)
	go func() {
		returned <- handler(service, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
	}()

	select {
	case err := <-returned:
		if reason := reasonEnded(ctx); reason != nil {
			return reason
		}
		return err
	case <-ctx.Done():
		if reason := reasonEnded(ctx); reason != nil {
			return reason
		}
		// The stream itself is over, so nothing blocks the handler.
		return <-returned
	}
}

func begin(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	return context.WithValue(ctx, cancelKey{}, cancel), cancel
}

func reasonEnded(ctx context.Context) error {
	ended, _ := errors.AsType[endedError](context.Cause(ctx))
	return ended.reason
}
