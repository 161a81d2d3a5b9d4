// Package scripted is a registry that does only what a test tells it to, for
// showing the client orders of events that the real one rarely produces.
package scripted

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// The types of event, for short.
const (
	Add    = nsregistryv1.EventType_EVENT_TYPE_ADD
	Resync = nsregistryv1.EventType_EVENT_TYPE_RESYNC
	Remove = nsregistryv1.EventType_EVENT_TYPE_REMOVE
)

// Only a failing test waits this long.
const patience = 90 * time.Second

// Registry listens on loopback until its test ends.
type Registry struct {
	nsregistryv1.UnimplementedRegistryServiceServer
	Address string

	t       testing.TB
	streams chan *Stream
}

// New starts a registry. Like the real one, it refuses a message over 1 MiB.
func New(t testing.TB, options ...grpc.ServerOption) *Registry {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &Registry{Address: listener.Addr().String(), t: t, streams: make(chan *Stream)}
	server := grpc.NewServer(append(options, grpc.MaxRecvMsgSize(1<<20))...)
	nsregistryv1.RegisterRegistryServiceServer(server, r)
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	t.Cleanup(server.Stop)
	return r
}

// Accept waits for the next stream to send its hello and its inventory.
func (r *Registry) Accept() *Stream {
	r.t.Helper()
	select {
	case s := <-r.streams:
		return s
	case <-time.After(patience):
		require.FailNow(r.t, "the client did not subscribe")
		return nil
	}
}

// Subscribe serves the gRPC method.
func (r *Registry) Subscribe(wire nsregistryv1.RegistryService_SubscribeServer) error {
	s := &Stream{t: r.t, wire: wire, end: make(chan error, 1), acks: map[uint64]chan string{}}
	s.Metadata, _ = metadata.FromIncomingContext(wire.Context())
	for more := true; more; {
		request, err := wire.Recv()
		if err != nil {
			return err
		}
		if s.Hello == nil {
			s.Hello = request.GetHello()
		}
		s.Known, more = append(s.Known, request.GetKnown()...), request.GetMoreKnown()
	}
	go s.receive()
	for accept := r.streams; ; accept = nil {
		select {
		case accept <- s:
		case err := <-s.end:
			return err
		case <-wire.Context().Done():
			return nil
		}
	}
}

// Stream is one call of Subscribe.
type Stream struct {
	Hello    *nsregistryv1.Hello
	Known    []*nsregistryv1.Known
	Metadata metadata.MD

	t    testing.TB
	wire nsregistryv1.RegistryService_SubscribeServer
	end  chan error

	sending sync.Mutex
	lastID  uint64

	mu   sync.Mutex
	acks map[uint64]chan string
}

// Namespace returns a tenant with access to itself, whose UID is "uid-" and its
// name, at version "v1".
func Namespace(name string) *nsregistryv1.Namespace {
	return &nsregistryv1.Namespace{Name: name, Uid: "uid-" + name, Version: "v1", AccessNamespaces: []string{name}}
}

// Send sends one event and returns its id.
func (s *Stream) Send(eventType nsregistryv1.EventType, part string, namespace *nsregistryv1.Namespace) uint64 {
	if eventType == Remove {
		namespace = &nsregistryv1.Namespace{Name: namespace.GetName(), Uid: namespace.GetUid()}
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	s.lastID++
	event := &nsregistryv1.Event{Id: s.lastID, Type: eventType, Part: part, Namespace: namespace}
	_ = s.wire.Send(&nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{event}}) // TryAck tells.
	return s.lastID
}

// Synced completes the initial difference.
func (s *Stream) Synced() {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.wire.Send(&nsregistryv1.SubscribeResponse{Synced: true}) // The client then never syncs.
}

// Do sends an event to the unnamed part, and returns the error text of its ack.
func (s *Stream) Do(eventType nsregistryv1.EventType, namespace *nsregistryv1.Namespace) string {
	s.t.Helper()
	return s.Ack(s.Send(eventType, "", namespace))
}

// Ack waits for an event's ack, and returns its error text.
func (s *Stream) Ack(id uint64) string {
	s.t.Helper()
	text, ok := s.TryAck(id)
	require.True(s.t, ok, "the stream ended before event %d was acknowledged", id)
	return text
}

// TryAck is Ack for a stream that the client may end.
func (s *Stream) TryAck(id uint64) (text string, ok bool) {
	s.t.Helper()
	select {
	case text := <-s.ack(id):
		return text, true
	case <-s.wire.Context().Done():
	case <-time.After(patience):
		require.FailNow(s.t, "no ack", "event %d", id)
	}
	return "", false
}

// Acked reports whether an event's ack has arrived and is yet to be taken.
func (s *Stream) Acked(id uint64) bool { return len(s.ack(id)) > 0 }

// End ends the stream with an error, or cleanly if that is nil.
func (s *Stream) End(err error) { s.end <- err }

func (s *Stream) receive() {
	for {
		request, err := s.wire.Recv()
		if err != nil {
			return
		}
		for _, ack := range request.GetAcks() {
			s.ack(ack.GetId()) <- ack.GetError()
		}
	}
}

func (s *Stream) ack(id uint64) chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.acks[id] == nil {
		s.acks[id] = make(chan string, 1)
	}
	return s.acks[id]
}
