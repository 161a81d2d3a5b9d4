package client

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	// These keep each request well under the registry's 1 MiB.
	maxErrorBytes      = 1024
	maxItemsPerRequest = 512
	maxInventoryBytes  = 512 << 10

	// goodbyeTimeout bounds how long a silent registry delays a shutdown.
	goodbyeTimeout = time.Second
)

type subscribeStream = nsregistryv1.RegistryService_SubscribeClient

// subscription is the state of one stream. Event ids mean nothing outside it, so
// its unsent acks end with it.
type subscription struct {
	ctx context.Context // ends with the stream

	answered chan struct{} // closed at the first response

	// These wait to be sent.
	acks        []*nsregistryv1.Ack
	retractions []*nsregistryv1.Retraction
	goodbye     bool
	hasOutput   chan struct{}

	dropped     bool          // the stream has ended, and its waiting events were forgotten
	synced      bool          // all the initial events have arrived
	initial     map[*part]int // those that are not yet handled
	initialSets initialSets
}

func (s *subscription) isAnswered() bool {
	select {
	case <-s.answered:
		return true
	default:
		return false
	}
}

// subscribe runs one stream. It returns whether the registry answered, and why
// the stream ended.
func (c *Client) subscribe(ctx context.Context, registry nsregistryv1.RegistryServiceClient) (answered bool, err error) {
	// The stream outlives ctx by the time that a goodbye takes.
	streamCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	defer cancel()

	s := &subscription{
		ctx:       streamCtx,
		answered:  make(chan struct{}),
		hasOutput: make(chan struct{}, 1),
		initial:   map[*part]int{},
	}
	goroutines.Go(func() { c.stopWith(ctx, s, cancel) })
	stream, err := registry.Subscribe(streamCtx)
	if err != nil {
		return false, err
	}
	defer c.dropWaiting(s)
	greeting := c.greeting(s)
	goroutines.Go(func() { c.send(stream, s, greeting) })

	for {
		response, err := stream.Recv()
		if err != nil {
			return s.isAnswered(), err
		}
		if !s.isAnswered() {
			c.connected(s)
		}
		s.initialSets.update(response)
		// Calls outlive the stream, so they run under ctx.
		c.dispatch(ctx, s, response)
	}
}

// stopWith ends the stream when ctx ends, with a goodbye if the registry has answered.
func (c *Client) stopWith(ctx context.Context, s *subscription, cancel context.CancelFunc) {
	defer cancel()
	select {
	case <-ctx.Done():
	case <-s.ctx.Done():
		return
	}
	if !s.isAnswered() {
		return
	}
	c.mu.Lock()
	s.goodbye = true
	c.mu.Unlock()
	signal(s.hasOutput)
	sleep(s.ctx, goodbyeTimeout) // The registry ends the stream once it has read it.
}

// greeting makes s the current subscription, and returns the hello and the
// inventory in as many requests as they take.
func (c *Client) greeting(s *subscription) []*nsregistryv1.SubscribeRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscription, s.initialSets = s, c.newInitialSets()

	request := &nsregistryv1.SubscribeRequest{Hello: c.hello()}
	requests := []*nsregistryv1.SubscribeRequest{request}
	size := 0
	for _, p := range c.parts {
		for name, state := range p.namespaces {
			if size > maxInventoryBytes {
				request.MoreKnown = true
				request, size = &nsregistryv1.SubscribeRequest{}, 0
				requests = append(requests, request)
			}
			known := &nsregistryv1.Known{Part: p.name, Name: name, Uid: state.namespace.UID, Version: state.version}
			request.Known = append(request.Known, known)
			size += proto.Size(known)
			// Without this, a new stream would hide the failure until the next call.
			if state.failure != "" {
				retraction := p.retraction(state)
				request.Retractions = append(request.Retractions, retraction)
				size += proto.Size(retraction)
			}
		}
	}
	return requests
}

// send writes the greeting, then whatever gathers, in batches. It stops at an
// error, whose status Recv reports.
func (c *Client) send(stream subscribeStream, s *subscription, requests []*nsregistryv1.SubscribeRequest) {
	for {
		for _, request := range requests {
			if stream.Send(request) != nil || request.GetGoodbye() {
				return
			}
		}
		select {
		case <-s.hasOutput:
			requests = c.takeOutput(s)
		case <-s.ctx.Done():
			return
		}
	}
}

func (c *Client) takeOutput(s *subscription) []*nsregistryv1.SubscribeRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	var requests []*nsregistryv1.SubscribeRequest
	for acks := range slices.Chunk(s.acks, maxItemsPerRequest) {
		requests = append(requests, &nsregistryv1.SubscribeRequest{Acks: acks})
	}
	for retractions := range slices.Chunk(s.retractions, maxItemsPerRequest) {
		requests = append(requests, &nsregistryv1.SubscribeRequest{Retractions: retractions})
	}
	if s.goodbye {
		requests = append(requests, &nsregistryv1.SubscribeRequest{Goodbye: true})
	}
	s.acks, s.retractions = nil, nil
	return requests
}

// ack queues the answer to an event; an empty failure means done. The caller
// holds the client's lock.
func (s *subscription) ack(id uint64, failure string) {
	if s.ctx.Err() == nil {
		s.acks = append(s.acks, &nsregistryv1.Ack{Id: id, Error: failure})
		signal(s.hasOutput)
	}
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
