package service

import (
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/fission-nsregistry/nsregistry/internal/hello"
	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// handshake is a subscriber's greeting and its whole inventory.
type handshake struct {
	hello delivery.Hello
	known []delivery.Known
	// failures are the retractions that came with it.
	failures []delivery.Retraction
	goodbye  bool
	// checked holds the valid names. Every part repeats them, and checking is most of a handshake's work.
	checked map[string]bool
}

func (s *Registry) receiveHandshake(stream subscribeStream) (handshake, error) {
	request, err := receiveExpected(stream, "a hello")
	if err != nil {
		return handshake{}, err
	}
	h := handshake{checked: map[string]bool{}}
	if h.hello, err = s.checkHello(request.GetHello()); err != nil {
		return handshake{}, err
	}
	for {
		if err := h.addKnown(request.GetKnown()); err != nil {
			return handshake{}, err
		}
		h.failures = append(h.failures, convertAll(request.GetRetractions(), fromRetraction)...)
		if len(h.failures) > delivery.MaxNamespaces*max(len(h.hello.Parts), 1) {
			return handshake{}, rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached, "retractions exceed the limit of %d for each part", delivery.MaxNamespaces)
		}
		if h.goodbye = request.GetGoodbye(); h.goodbye || !request.GetMoreKnown() {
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

var errSecondHello = rpcerror.Invalid("hello belongs in the first request only")

func receiveExpected(stream subscribeStream, what string) (*nsregistryv1.SubscribeRequest, error) {
	request, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return nil, rpcerror.Invalid("the stream was closed without %s", what)
	}
	return request, err
}

func (s *Registry) checkHello(greeting *nsregistryv1.Hello) (delivery.Hello, error) {
	if greeting == nil {
		return delivery.Hello{}, rpcerror.Invalid(`the first request must carry a hello, such as {"hello": {"component": "router", "instance": "router-0"}}`)
	}
	// No configured name is this long, and the refusal must have room for theirs.
	if err := s.registry.CheckComponent(text.Cut(greeting.GetComponent(), 80)); err != nil {
		return delivery.Hello{}, toStatus(err)
	}
	if err := hello.Validate(greeting); err != nil {
		return delivery.Hello{}, rpcerror.Invalid("%v", err)
	}
	return fromHello(greeting), nil
}

func (h *handshake) addKnown(entries []*nsregistryv1.Known) error {
	parts := h.hello.Parts
	if len(parts) == 0 {
		parts = []string{""}
	}
	if len(h.known)+len(entries) > delivery.MaxNamespaces*len(parts) {
		return rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached, "known exceeds the limit of %d namespaces for each part", delivery.MaxNamespaces)
	}
	for _, entry := range entries {
		if name := entry.GetName(); !h.checked[name] {
			if err := checkLabel("known.name", name); err != nil {
				return err
			}
			h.checked[name] = true
		}
		part := slices.Index(parts, entry.GetPart())
		if part < 0 {
			return rpcerror.Invalid("known.part: %s is not one of hello.parts", quote(entry.GetPart()))
		}
		if entry.GetUid() == "" || len(entry.GetUid()) > maxOpaqueBytes || len(entry.GetVersion()) > maxOpaqueBytes {
			return rpcerror.Invalid("known: %q needs the uid, and the version or none, exactly as an event gave them", entry.GetName())
		}
		h.known = append(h.known, delivery.Known{
			Part: parts[part], Name: entry.GetName(), UID: delivery.UID(entry.GetUid()), Version: entry.GetVersion(),
		})
	}
	return nil
}
