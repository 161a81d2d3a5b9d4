package scripted

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// maxUnread is how many retractions a stream keeps for its test.
const maxUnread = 256

// Stream is one call of Subscribe. Do, Ack, TryAck, Retraction and Goodbye can fail
// a test, so they need a stream from [Registry.Accept].
type Stream struct {
	Hello *nsregistryv1.Hello
	Known []*nsregistryv1.Known
	// Failures are the retractions that came with Known.
	Failures []*nsregistryv1.Retraction
	Metadata metadata.MD

	t           testing.TB
	wire        nsregistryv1.RegistryService_SubscribeServer
	end         chan error
	retractions chan *nsregistryv1.Retraction

	closed  chan struct{} // closed when reading ends, after the next two are set
	readErr error
	goodbye bool

	sending sync.Mutex
	lastID  uint64

	mu   sync.Mutex
	acks map[uint64]chan string
}

func newStream(wire nsregistryv1.RegistryService_SubscribeServer) (*Stream, error) {
	s := &Stream{
		wire:        wire,
		end:         make(chan error, 1),
		retractions: make(chan *nsregistryv1.Retraction, maxUnread),
		closed:      make(chan struct{}),
		acks:        map[uint64]chan string{},
	}
	s.Metadata, _ = metadata.FromIncomingContext(wire.Context())
	for more := true; more; {
		request, err := wire.Recv()
		if err != nil {
			return nil, err
		}
		if s.Hello == nil {
			s.Hello = request.GetHello()
		}
		s.Known, more = append(s.Known, request.GetKnown()...), request.GetMoreKnown()
		s.Failures = append(s.Failures, request.GetRetractions()...)
	}
	go s.receive()
	return s, nil
}

// Respond sends a response of the caller's making.
func (s *Stream) Respond(response *nsregistryv1.SubscribeResponse) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.wire.Send(response)
}

// Send sends one event and returns its id. A REMOVE has only the name and the UID.
func (s *Stream) Send(eventType nsregistryv1.EventType, part string, namespace *nsregistryv1.Namespace) uint64 {
	if eventType == Remove {
		namespace = &nsregistryv1.Namespace{Name: namespace.GetName(), Uid: namespace.GetUid()}
	}
	return s.send(&nsregistryv1.Event{Type: eventType, Part: part, Namespace: namespace})
}

// Sweep sends a REMOVE that asks for a sweep of the access namespaces, and returns its id.
func (s *Stream) Sweep(part string, namespace *nsregistryv1.Namespace) uint64 {
	namespace = &nsregistryv1.Namespace{Name: namespace.GetName(), Uid: namespace.GetUid(), AccessNamespaces: namespace.GetAccessNamespaces()}
	return s.send(&nsregistryv1.Event{Type: Remove, Part: part, Namespace: namespace})
}

func (s *Stream) send(event *nsregistryv1.Event) uint64 {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.lastID++
	event.Id = s.lastID
	_ = s.wire.Send(&nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{event}}) // A failure shows as a missing ack.
	return s.lastID
}

// Synced says that all the initial events are sent.
func (s *Stream) Synced() {
	_ = s.Respond(&nsregistryv1.SubscribeResponse{Synced: true}) // A failure shows as a client that never syncs.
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
	case <-s.closed:
		if s.Acked(id) {
			return <-s.ack(id), true
		}
	case <-time.After(patience):
		require.FailNow(s.t, "no ack", "event %d", id)
	}
	return "", false
}

// Acked reports whether an event's ack has arrived and is yet to be taken.
func (s *Stream) Acked(id uint64) bool { return len(s.ack(id)) > 0 }

// Retraction waits for the next retraction after the inventory.
func (s *Stream) Retraction() *nsregistryv1.Retraction {
	s.t.Helper()
	select {
	case retraction := <-s.retractions:
		return retraction
	case <-time.After(patience):
		require.FailNow(s.t, "no retraction")
		return nil
	}
}

// Goodbye waits for the client to leave, and reports whether it said goodbye.
func (s *Stream) Goodbye() bool {
	s.t.Helper()
	select {
	case <-s.closed:
	case <-time.After(patience):
		require.FailNow(s.t, "the client did not leave")
	}
	return s.goodbye
}

// Closed waits until the client sends no more. It returns io.EOF for a half-close,
// nil for a goodbye, and otherwise what broke the stream.
func (s *Stream) Closed() error {
	<-s.closed
	return s.readErr
}

// End ends the stream with an error, or cleanly if that is nil.
func (s *Stream) End(err error) {
	select {
	case s.end <- err:
	default: // It is already ending.
	}
}

// Wait keeps the stream open until End is called or the client leaves. A script
// returns its result.
func (s *Stream) Wait() error {
	select {
	case err := <-s.end:
		return err
	case <-s.wire.Context().Done():
		return nil
	}
}

func (s *Stream) receive() {
	defer close(s.closed)
	for !s.goodbye {
		var request *nsregistryv1.SubscribeRequest
		if request, s.readErr = s.wire.Recv(); s.readErr != nil {
			return
		}
		for _, ack := range request.GetAcks() {
			offer(s.ack(ack.GetId()), ack.GetError())
		}
		for _, retraction := range request.GetRetractions() {
			offer(s.retractions, retraction)
		}
		s.goodbye = request.GetGoodbye()
	}
	s.End(nil)
}

// offer drops what does not fit, since a script need not read acks or retractions.
func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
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
