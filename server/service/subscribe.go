package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

type subscribeStream = nsregistryv1.RegistryService_SubscribeServer

// Registry implements RegistryService.
type Registry struct {
	nsregistryv1.UnimplementedRegistryServiceServer

	registry *registry.Registry
	limit    streamLimit
}

// NewRegistry returns the service that components subscribe to.
func NewRegistry(r *registry.Registry) *Registry {
	return &Registry{registry: r, limit: streamLimit{kind: "Subscribe"}}
}

// Subscribe implements the RPC. Send and Recv return only when the peer or this
// handler does, so they run beside it and it stays free to end the stream.
func (s *Registry) Subscribe(stream subscribeStream) error {
	if err := s.limit.take(); err != nil {
		return err
	}
	defer s.limit.free()
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()

	greeted, err := s.awaitHandshake(ctx, stream)
	if err != nil {
		return err
	}
	subscription, err := s.registry.Subscribe(ctx, greeted.hello, greeted.known, greeted.failures)
	if err != nil {
		return toStatus(err)
	}
	defer subscription.Close()
	if greeted.goodbye {
		subscription.Goodbye()
		return nil
	}

	sending := spawn(func() error { return sendEvents(ctx, stream, subscription) })
	receiving := spawn(func() error { return receiveAcks(stream, subscription) })
	for {
		select {
		case <-ctx.Done():
			return toStatus(ctx.Err())
		case <-subscription.Replaced():
			return rpcerror.New(codes.Aborted, rpcerror.StreamReplaced,
				"a newer stream of the same component and instance replaced this one; give each replica its own instance")
		case ended := <-sending:
			return ended.result()
		case ended := <-receiving:
			if err := ended.result(); !errors.Is(err, io.EOF) {
				return err
			}
			subscription.HalfClose()
		}
	}
}

func (s *Registry) awaitHandshake(ctx context.Context, stream subscribeStream) (handshake, error) {
	var greeted handshake
	greeting := spawn(func() (err error) {
		greeted, err = s.receiveHandshake(stream)
		return err
	})
	select {
	case <-ctx.Done():
		return handshake{}, toStatus(ctx.Err())
	case <-time.After(handshakeTimeout):
		return handshake{}, rpcerror.New(codes.DeadlineExceeded, rpcerror.HandshakeTimeout, "hello and known did not arrive within %s", handshakeTimeout)
	case ended := <-greeting:
		return greeted, ended.result()
	}
}

func sendEvents(ctx context.Context, stream subscribeStream, subscription *registry.Subscription) error {
	unannounced := capabilities
	for {
		batch, err := subscription.Next(ctx)
		if err != nil {
			return toStatus(err)
		}
		for events, last := range payloads(convertAll(batch.Events, toEvent)) {
			if err := stream.Send(&nsregistryv1.SubscribeResponse{Events: events, Synced: batch.Synced && last, Capabilities: unannounced}); err != nil {
				return err
			}
			unannounced = nil
		}
	}
}

// receiveAcks returns nil after a goodbye, and io.EOF after a half-close.
func receiveAcks(stream subscribeStream, subscription *registry.Subscription) error {
	for {
		request, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case request.GetHello() != nil:
			return errSecondHello
		case len(request.GetKnown()) > 0 || request.GetMoreKnown():
			return rpcerror.Invalid("known came after the inventory was complete; set more_known on every request of it but the last")
		}
		subscription.Answer(convertAll(request.GetAcks(), fromAck), convertAll(request.GetRetractions(), fromRetraction))
		if request.GetGoodbye() {
			subscription.Goodbye()
			return nil
		}
	}
}

// ending is how a spawned function ended.
type ending struct {
	err      error
	panicked string
}

// result repeats a panic on the handler's goroutine, where the recovery
// interceptor turns it into one failed call.
func (e ending) result() error {
	if e.panicked != "" {
		panic(e.panicked)
	}
	return e.err
}

func spawn(run func() error) <-chan ending {
	ended := make(chan ending, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				ended <- ending{panicked: fmt.Sprintf("%v\n%s", value, debug.Stack())}
			}
		}()
		ended <- ending{err: run()}
	}()
	return ended
}
