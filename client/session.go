package client

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	// These keep each request well under the registry's 1 MiB.
	maxErrorBytes     = 1024
	maxAcksPerRequest = 512
	maxKnownBytes     = 512 << 10

	// recheckDelay gathers rechecks, and bounds how often they cost a new stream.
	recheckDelay = 2 * time.Second
)

// errRecheck ends a healthy stream: only a new one can carry a new inventory.
var errRecheck = errors.New("resubscribing for a recheck")

// session is the state of one stream. Event ids mean nothing outside it, so its
// unsent acks end with it.
type session struct {
	acks     []*nsregistryv1.Ack
	hasAcks  chan struct{}
	received bool          // the whole initial difference has arrived
	initial  map[*part]int // its events that are still unanswered
	closed   bool
}

// subscribe runs one stream, and returns why it ended.
func (c *Client) subscribe(ctx context.Context, registry nsregistryv1.RegistryServiceClient) error {
	streamCtx, cancel := context.WithCancelCause(ctx)
	var senders sync.WaitGroup
	defer senders.Wait()
	defer cancel(nil)

	stream, err := registry.Subscribe(streamCtx)
	if err != nil {
		return err
	}
	s := &session{hasAcks: make(chan struct{}, 1), initial: map[*part]int{}}
	defer c.closeSession(s)

	greeting := c.greeting()
	senders.Go(func() { c.send(streamCtx, stream, s, greeting) })
	senders.Go(func() {
		select {
		case <-c.recheck:
			if sleep(streamCtx, recheckDelay) {
				cancel(errRecheck)
			}
		case <-streamCtx.Done():
		}
	})

	for first := true; ; first = false {
		response, err := stream.Recv()
		if err != nil {
			if errors.Is(context.Cause(streamCtx), errRecheck) {
				return errRecheck
			}
			return err
		}
		if first {
			c.connected()
		}
		// Calls outlive the stream, so they run under ctx.
		c.dispatch(ctx, s, response)
	}
}

// greeting returns the hello and the inventory, in as many requests as it takes.
func (c *Client) greeting() []*nsregistryv1.SubscribeRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.recheck: // This inventory answers it.
	default:
	}

	hello := &nsregistryv1.Hello{Component: c.config.Component, Instance: c.config.Instance}
	request := &nsregistryv1.SubscribeRequest{Hello: hello}
	requests := []*nsregistryv1.SubscribeRequest{request}
	size := 0
	for _, p := range c.parts {
		if p.name != "" {
			hello.Parts = append(hello.Parts, p.name)
		}
		for name, h := range p.held {
			if size > maxKnownBytes {
				request.MoreKnown = true
				request, size = &nsregistryv1.SubscribeRequest{}, 0
				requests = append(requests, request)
			}
			known := &nsregistryv1.Known{Part: p.name, Name: name, Uid: h.namespace.UID, Version: h.version}
			request.Known = append(request.Known, known)
			size += proto.Size(known)
		}
	}
	return requests
}

// send writes the greeting, then acks: all that gathered during the last write
// go out together. It stops at an error, whose status Recv reports.
func (c *Client) send(ctx context.Context, stream nsregistryv1.RegistryService_SubscribeClient, s *session, greeting []*nsregistryv1.SubscribeRequest) {
	for _, request := range greeting {
		if stream.Send(request) != nil {
			return
		}
	}
	for {
		select {
		case <-s.hasAcks:
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		acks := s.acks
		s.acks = nil
		c.mu.Unlock()
		for batch := range slices.Chunk(acks, maxAcksPerRequest) {
			if stream.Send(&nsregistryv1.SubscribeRequest{Acks: batch}) != nil {
				return
			}
		}
	}
}

// closeSession drops the events that have not started. The next stream repeats
// those that still matter.
func (c *Client) closeSession(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.closed = true
	for _, p := range c.parts {
		p.dropWaiting()
	}
}

// ack queues the answer to an event. The caller holds the client's lock.
func (s *session) ack(id uint64, err error) {
	if s.closed {
		return
	}
	s.acks = append(s.acks, &nsregistryv1.Ack{Id: id, Error: errorText(err)})
	signal(s.hasAcks)
}

// errorText is empty only for nil. Protobuf refuses invalid UTF-8, which would
// end the stream.
func errorText(err error) string {
	if err == nil {
		return ""
	}
	text := strings.ToValidUTF8(strings.TrimSpace(err.Error()), "\uFFFD")
	if len(text) > maxErrorBytes {
		text = strings.ToValidUTF8(text[:maxErrorBytes], "")
	}
	if text == "" {
		return "the handler failed with an empty message"
	}
	return text
}
