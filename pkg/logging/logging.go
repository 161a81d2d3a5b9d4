// Package logging builds the service's logger and sends its libraries' logs
// through it. It is one of the service's own parts, not an API for other programs.
package logging

import (
	"fmt"
	"io"
	"time"

	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zapgrpc"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

// Options are the flags that shape the log.
type Options struct {
	Level  string
	Format string
}

// AddFlags registers --log-level and --log-format.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Level, "log-level", "info", "least severe level to log: debug, info, warn or error")
	flags.StringVar(&o.Format, "log-format", "json", "log format: json or console")
}

var levels = map[string]zapcore.Level{
	"debug": zap.DebugLevel,
	"info":  zap.InfoLevel,
	"warn":  zap.WarnLevel,
	"error": zap.ErrorLevel,
}

// New returns a logger that writes one printable line per entry to out.
func New(options Options, out io.Writer) (*zap.Logger, error) {
	level, known := levels[options.Level]
	if !known {
		return nil, fmt.Errorf("--log-level is %q: use debug, info, warn or error", options.Level)
	}

	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeDuration = zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch options.Format {
	case "json":
		encoder = zapcore.NewJSONEncoder(config)
	case "console":
		config.EncodeLevel = zapcore.CapitalLevelEncoder
		config.ConsoleSeparator = " "
		encoder = zapcore.NewConsoleEncoder(config)
	default:
		return nil, fmt.Errorf("--log-format is %q: use json or console", options.Format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(printable{out})), level)), nil
}

// Sampled returns a logger that drops a message after its tenth repeat in ten
// seconds, for lines that a retry loop or any caller can cause at will. At the
// debug level it drops nothing.
func Sampled(log *zap.Logger) *zap.Logger {
	if log.Core().Enabled(zap.DebugLevel) {
		return log
	}
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 10, 0)
	}))
}

// CaptureLibraries sends the logs of client-go, gRPC and the standard library
// to log. It sets their globals, so call it once, before any of them runs.
func CaptureLibraries(log *zap.Logger) {
	klog.SetLoggerWithOptions(zapr.NewLogger(Sampled(log.Named("client-go"))), klog.ContextualLogger(true))
	zap.RedirectStdLog(Sampled(log))

	// Below errors, gRPC narrates each connection.
	grpcLog := Sampled(log.Named("grpc"))
	if !log.Core().Enabled(zap.DebugLevel) {
		grpcLog = grpcLog.WithOptions(zap.IncreaseLevel(zap.ErrorLevel))
	}
	grpclog.SetLoggerV2(zapgrpc.NewLogger(grpcLog))
}
