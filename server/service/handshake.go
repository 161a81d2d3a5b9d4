package service

import (
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// handshake is a subscriber's greeting and its whole inventory.
type handshake struct {
	hello lifecycle.Hello
	known []lifecycle.Known
}

func (s *Registry) receiveHandshake(stream subscribeStream) (handshake, error) {
	request, err := receiveExpected(stream, "a hello")
	if err != nil {
		return handshake{}, err
	}
	var h handshake
	if h.hello, err = s.checkHello(request.GetHello()); err != nil {
		return handshake{}, err
	}
	for {
		if err := h.addKnown(request.GetKnown()); err != nil {
			return handshake{}, err
		}
		if !request.GetMoreKnown() {
			return h, nil
		}
		if request, err = receiveExpected(stream, "the rest of known, which more_known promised"); err != nil {
			return handshake{}, err
		}
		if request.GetHello() != nil {
			return handshake{}, errSecondHello
		}
	}
}

var errSecondHello = status.Error(codes.InvalidArgument, "hello belongs in the first request only")

func receiveExpected(stream subscribeStream, what string) (*nsregistryv1.SubscribeRequest, error) {
	request, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return nil, status.Error(codes.InvalidArgument, "the stream was closed without "+what)
	}
	return request, err
}

func (s *Registry) checkHello(hello *nsregistryv1.Hello) (lifecycle.Hello, error) {
	if hello == nil {
		return lifecycle.Hello{}, status.Error(codes.InvalidArgument,
			`the first request must carry a hello, such as {"hello": {"component": "router", "instance": "router-0"}}`)
	}
	// No configured name is this long, and the refusal must have room for theirs.
	if err := s.registry.CheckComponent(text.Cut(hello.GetComponent(), 80)); err != nil {
		return lifecycle.Hello{}, toStatus(err)
	}
	instance, parts := hello.GetInstance(), hello.GetParts()
	if instance == "" || len(instance) > maxInstanceBytes || strings.ContainsFunc(instance, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return lifecycle.Hello{}, status.Errorf(codes.InvalidArgument,
			"hello.instance: %s is not valid; use 1 to %d printable ASCII characters without spaces, such as the pod's name",
			quote(instance), maxInstanceBytes)
	}
	if len(parts) > maxParts {
		return lifecycle.Hello{}, status.Errorf(codes.InvalidArgument, "hello.parts: %d parts exceed the limit of %d a stream", len(parts), maxParts)
	}
	for i, part := range parts {
		if err := checkLabel("hello.parts", part); err != nil {
			return lifecycle.Hello{}, err
		}
		if slices.Contains(parts[:i], part) {
			return lifecycle.Hello{}, status.Errorf(codes.InvalidArgument, "hello.parts: %q is named twice", part)
		}
	}
	return lifecycle.Hello{Component: hello.GetComponent(), Instance: instance, Parts: parts}, nil
}

func (h *handshake) addKnown(entries []*nsregistryv1.Known) error {
	parts := h.hello.Parts
	if len(parts) == 0 {
		parts = []string{""}
	}
	if len(h.known)+len(entries) > lifecycle.MaxNamespaces*len(parts) {
		return status.Errorf(codes.ResourceExhausted, "known exceeds the limit of %d namespaces for each part", lifecycle.MaxNamespaces)
	}
	for _, entry := range entries {
		if err := checkLabel("known.name", entry.GetName()); err != nil {
			return err
		}
		part := slices.Index(parts, entry.GetPart())
		if part < 0 {
			return status.Errorf(codes.InvalidArgument, "known.part: %s is not one of hello.parts", quote(entry.GetPart()))
		}
		if entry.GetUid() == "" || len(entry.GetUid()) > maxOpaqueBytes || len(entry.GetVersion()) > maxOpaqueBytes {
			return status.Errorf(codes.InvalidArgument,
				"known: %q needs the uid, and the version or none, exactly as an event gave them", entry.GetName())
		}
		h.known = append(h.known, lifecycle.Known{
			Part: parts[part], Name: entry.GetName(), UID: lifecycle.UID(entry.GetUid()), Version: entry.GetVersion(),
		})
	}
	return nil
}
