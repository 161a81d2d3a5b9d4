package server

import (
	"context"
	"fmt"

	grpcmetrics "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	grpclogging "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/logging"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

// interceptors returns both chains, outermost first. Metrics and logs see the
// status that the client gets. A standby guards a call before forwarding it,
// because the leader would count a bad token against the standby's address.
func (s *Server) interceptors(options Options, metrics *grpcmetrics.ServerMetrics) ([]grpc.UnaryServerInterceptor, []grpc.StreamServerInterceptor) {
	log := callLogger(logging.Sampled(options.Log))
	logged := []grpclogging.Option{
		grpclogging.WithLogOnEvents(grpclogging.FinishCall),
		grpclogging.WithLevels(levelOf),
		grpclogging.WithDisableLoggingFields(grpclogging.SystemTag[0], grpclogging.ComponentFieldKey, grpclogging.MethodTypeFieldKey),
	}
	recovered := recovery.WithRecoveryHandler(func(value any) error {
		options.Log.Error("a call panicked", zap.String("panic", fmt.Sprint(value)), zap.Stack("stack"))
		return rpcerror.New(codes.Internal, rpcerror.Internal, "internal error; the registry's log has the details")
	})

	unary := []grpc.UnaryServerInterceptor{
		requestRead,
		metrics.UnaryServerInterceptor(),
		grpclogging.UnaryServerInterceptor(log, logged...),
		call.InterruptibleUnary,
		recovery.UnaryServerInterceptor(recovered),
		s.endUnaryOnStop,
	}
	stream := []grpc.StreamServerInterceptor{
		metrics.StreamServerInterceptor(),
		grpclogging.StreamServerInterceptor(log, logged...),
		call.Interruptible,
		recovery.StreamServerInterceptor(recovered),
		s.endStreamOnStop,
	}
	if options.Security != nil {
		unary = append(unary, options.Security.Guard.Unary)
		stream = append(stream, options.Security.Guard.Stream)
	}
	return append(unary, authorizedUnary, s.router.unary), append(stream, authorizedStream, s.router.stream)
}

func (s *Server) endUnaryOnStop(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	defer call.EndWith(ctx, s.running, errStopping)()
	return handler(ctx, request)
}

func (s *Server) endStreamOnStop(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	defer call.EndWith(stream.Context(), s.running, errStopping)()
	return handler(service, stream)
}

// levelOf keeps ordinary calls out of the log.
func levelOf(code codes.Code) grpclogging.Level {
	switch code {
	case codes.OK, codes.Canceled, codes.NotFound:
		return grpclogging.LevelDebug
	case codes.Unauthenticated, codes.PermissionDenied, codes.ResourceExhausted:
		return grpclogging.LevelWarn
	case codes.Unknown, codes.Internal, codes.DataLoss:
		return grpclogging.LevelError
	default:
		return grpclogging.LevelInfo
	}
}

var zapLevels = map[grpclogging.Level]zapcore.Level{
	grpclogging.LevelDebug: zap.DebugLevel,
	grpclogging.LevelInfo:  zap.InfoLevel,
	grpclogging.LevelWarn:  zap.WarnLevel,
	grpclogging.LevelError: zap.ErrorLevel,
}

func callLogger(log *zap.Logger) grpclogging.LoggerFunc {
	sugared := log.Sugar()
	return func(_ context.Context, level grpclogging.Level, message string, fields ...any) {
		sugared.Logw(zapLevels[level], message, fields...)
	}
}
