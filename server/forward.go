package server

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
)

// forwardedKey marks a call that has had its one hop. It grants nothing: the
// leader verifies the caller's own token.
const forwardedKey = "nsregistry-forwarded"

// forwardedPrefixes begin the keys of the caller's token and of each common format
// of trace context. Other keys stay behind, since a mesh may route by them.
var forwardedPrefixes = []string{
	"authorization", "traceparent", "tracestate", "baggage", "grpc-trace-bin", "b3", "x-b3-", "x-request-id", "uber-trace-id",
	"uberctx-", "ot-tracer-", "ot-baggage-", "x-ot-span-context", "x-amzn-trace-id", "x-cloud-trace-context", "x-datadog-", "sw8",
}

func forwardedMetadata(ctx context.Context) metadata.MD {
	forwarded := metadata.MD{forwardedKey: {"true"}}
	incoming, _ := metadata.FromIncomingContext(ctx)
	for key, values := range incoming {
		if slices.ContainsFunc(forwardedPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			forwarded[key] = slices.DeleteFunc(values, func(value string) bool { return !sendable(key, value) })
		}
	}
	return forwarded
}

// sendable is false for a value that gRPC accepts from a caller, but refuses to send.
func sendable(key, value string) bool {
	return strings.HasSuffix(key, "-bin") || !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

// opaque carries any message unchanged, as fields that it does not know.
type opaque = emptypb.Empty

// upstream is a call from a standby to the leader, on a client's behalf.
type upstream struct {
	stream grpc.ClientStream
	cancel context.CancelFunc
}

// begin opens the call at the term's leader, trying until waiting ends.
func (c *leaderConns) begin(ctx, waiting context.Context, term leader.Term, method string) (*upstream, error) {
	conn, err := c.to(term)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, forwardedMetadata(ctx)))
	stopWaiting := context.AfterFunc(waiting, cancel)
	// On the wire, every kind of call is a stream both ways.
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, grpc.WaitForReady(true))
	if !stopWaiting() && err == nil {
		err = status.FromContextError(waiting.Err()).Err()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return &upstream{stream: stream, cancel: cancel}, nil
}

func (u *upstream) relayUnary(request any) (*opaque, error) {
	defer u.cancel()
	// After io.EOF, RecvMsg has the leader's status.
	if err := u.stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := u.stream.CloseSend(); err != nil {
		return nil, err
	}
	response := &opaque{}
	if err := u.stream.RecvMsg(response); err != nil {
		return nil, err
	}
	// Leaving before the status would look to the leader like a cancelled call.
	if err := u.stream.RecvMsg(&opaque{}); !errors.Is(err, io.EOF) {
		return nil, err
	}
	return response, nil
}

// relayStream passes messages both ways until the leader ends the call. It
// holds one message each way, so a slow reader slows only its own stream.
func (u *upstream) relayStream(client grpc.ServerStream) error {
	defer u.cancel()
	go u.relayRequests(client)
	for {
		response := &opaque{}
		if err := u.stream.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := client.SendMsg(response); err != nil {
			return err
		}
	}
}

// relayRequests keeps a half-close apart from a client that went away: only the
// first makes a subscriber an observer.
func (u *upstream) relayRequests(client grpc.ServerStream) {
	for {
		request := &opaque{}
		if err := client.RecvMsg(request); errors.Is(err, io.EOF) {
			_ = u.stream.CloseSend()
			return
		} else if err != nil {
			u.cancel()
			return
		}
		// relayStream gets the reason for a failed send.
		if u.stream.SendMsg(request) != nil {
			return
		}
	}
}
