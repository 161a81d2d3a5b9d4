// Package rpcerror puts a google.rpc.ErrorInfo on the registry's errors and reads
// it back, so that no caller has to match the wording of a message.
package rpcerror

import (
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Domain marks an ErrorInfo as the registry's.
const Domain = "nsregistry.fission.io"

// Reason is the reason of an ErrorInfo. The values are public: see docs/api.md.
type Reason string

// The reasons.
const (
	InvalidRequest    Reason = "INVALID_REQUEST"
	UnknownComponent  Reason = "UNKNOWN_COMPONENT"
	HandshakeTimeout  Reason = "HANDSHAKE_TIMEOUT"
	StreamReplaced    Reason = "STREAM_REPLACED"
	LimitReached      Reason = "LIMIT_REACHED"
	WatchTooSlow      Reason = "WATCH_TOO_SLOW"
	NotServed         Reason = "NOT_SERVED"
	NotHeld           Reason = "NOT_HELD"
	NothingToResync   Reason = "NOTHING_TO_RESYNC"
	NotSynced         Reason = "NOT_SYNCED"
	NoLeader          Reason = "NO_LEADER"
	LeaderUnreachable Reason = "LEADER_UNREACHABLE"
	Stopping          Reason = "STOPPING"
	TokenMissing      Reason = "TOKEN_MISSING"
	TokenInvalid      Reason = "TOKEN_INVALID"
	TokenExpired      Reason = "TOKEN_EXPIRED"
	AccessDenied      Reason = "ACCESS_DENIED"
	ReviewFailed      Reason = "REVIEW_FAILED"
	FeatureOff        Reason = "FEATURE_OFF"
	NamespaceNotOurs  Reason = "NAMESPACE_NOT_OURS"
	Internal          Reason = "INTERNAL"
)

// New returns a gRPC error with a reason. The message is formatted as by fmt.Sprintf.
func New(code codes.Code, reason Reason, format string, args ...any) error {
	plain := status.Newf(code, format, args...)
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{Domain: Domain, Reason: string(reason)})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

// Invalid returns the INVALID_ARGUMENT error of a malformed request.
func Invalid(format string, args ...any) error {
	return New(codes.InvalidArgument, InvalidRequest, format, args...)
}

// ReasonOf returns an error's reason. It is empty if the error comes from gRPC
// itself or from a proxy.
func ReasonOf(err error) Reason {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == Domain {
			return Reason(info.GetReason())
		}
	}
	return ""
}
