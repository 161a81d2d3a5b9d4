package auth

import (
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

// helloTimeout bounds how long any valid token can hold a stream without saying what for.
const helloTimeout = 30 * time.Second

// admitSubscriber reads the hello, and checks that user is the account of the
// component that it names. The stream it returns starts with that hello again.
func (g *Guard) admitSubscriber(stream grpc.ServerStream, who caller, user string) (grpc.ServerStream, error) {
	silence := time.AfterFunc(helloTimeout, func() {
		call.End(stream.Context(), status.Errorf(codes.DeadlineExceeded, "no hello came within %s", helloTimeout))
	})
	first := &nsregistryv1.SubscribeRequest{}
	err := stream.RecvMsg(first)
	silence.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if first.GetHello() == nil {
		return nil, status.Error(codes.InvalidArgument,
			`the first request must carry a hello, such as {"hello": {"component": "router", "instance": "router-0"}}`)
	}

	component := first.GetHello().GetComponent()
	account, configured := g.accounts[component]
	if !configured {
		unknown := lifecycle.UnknownComponentError{Name: text.Cut(component, 80), Known: slices.Sorted(maps.Keys(g.accounts))}
		return nil, status.Error(codes.InvalidArgument, unknown.Error())
	}
	if user != account {
		return nil, status.Errorf(codes.PermissionDenied, "only %s may subscribe as %s, and this token is for %s", account, component, user)
	}
	g.reviews.trust(who)
	return &rewoundStream{ServerStream: stream, first: first}, nil
}

// rewoundStream gives again a message that was already read.
type rewoundStream struct {
	grpc.ServerStream
	first *nsregistryv1.SubscribeRequest
}

func (s *rewoundStream) RecvMsg(into any) error {
	message, ok := into.(proto.Message)
	if s.first == nil || !ok {
		return s.ServerStream.RecvMsg(into)
	}
	// By way of bytes, since a standby reads into a message of another type.
	wire, err := proto.Marshal(s.first)
	s.first = nil
	if err != nil {
		return err
	}
	return proto.Unmarshal(wire, message)
}
