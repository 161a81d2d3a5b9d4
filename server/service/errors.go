package service

import (
	"context"
	"errors"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxMessageBytes keeps a status within what clients accept of a trailer.
const maxMessageBytes = 2 << 10

// toStatus gives one of the registry's errors its gRPC code and its reason.
func toStatus(err error) error {
	code, reason := codes.Internal, rpcerror.Internal
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	case errors.Is(err, registry.ErrNotSynced):
		code, reason = codes.Unavailable, rpcerror.NotSynced
	case errors.Is(err, registry.ErrWatchTooSlow):
		code, reason = codes.ResourceExhausted, rpcerror.WatchTooSlow
	case errors.Is(err, delivery.ErrTooManyUnknown):
		code, reason = codes.ResourceExhausted, rpcerror.LimitReached
	case errors.As(err, new(registry.NotServedError)):
		code, reason = codes.NotFound, rpcerror.NotServed
	case errors.As(err, new(delivery.UnknownComponentError)):
		code, reason = codes.InvalidArgument, rpcerror.UnknownComponent
	case errors.As(err, new(lifecycle.NotHeldError)), errors.As(err, new(lifecycle.HoldChangedError)):
		code, reason = codes.FailedPrecondition, rpcerror.NotHeld
	case errors.Is(err, lifecycle.ErrNothingToResync):
		code, reason = codes.FailedPrecondition, rpcerror.NothingToResync
	}
	return rpcerror.New(code, reason, "%s", text.Line(err.Error(), maxMessageBytes))
}

// checkLabel refuses a field that is not a DNS label, as every namespace,
// component and part name is.
func checkLabel(field, value string) error {
	if len(validation.IsDNS1123Label(value)) == 0 {
		return nil
	}
	return rpcerror.Invalid("%s: %s is not a valid name; use 1 to 63 lower-case letters, digits and inner dashes", field, quote(value))
}

func checkOptionalLabel(field, value string) error {
	if value == "" {
		return nil
	}
	return checkLabel(field, value)
}

// quote makes a caller's text short, and safe to print.
func quote(s string) string { return strconv.Quote(text.Cut(s, 80)) }
