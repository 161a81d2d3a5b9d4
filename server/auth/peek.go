package auth

import (
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/server/call"
)

// firstRequestTimeout bounds how long any valid token can hold a stream without saying what for.
const firstRequestTimeout = 30 * time.Second

// peek reads the first request, and returns a stream that starts with it again.
func peek(stream grpc.ServerStream, first proto.Message) (grpc.ServerStream, error) {
	silence := time.AfterFunc(firstRequestTimeout, func() {
		call.End(stream.Context(), rpcerror.New(codes.DeadlineExceeded, rpcerror.HandshakeTimeout, "no hello or request came within %s", firstRequestTimeout))
	})
	defer silence.Stop()
	if err := stream.RecvMsg(first); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &rewoundStream{ServerStream: stream, first: first}, nil
}

// rewoundStream gives again a message that was already read.
type rewoundStream struct {
	grpc.ServerStream
	first proto.Message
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
