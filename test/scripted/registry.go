// Package scripted is the fake registry of all tests, examples and benchmarks. It
// does only what it is told to, and so can show a client orders of events that the
// real one rarely produces.
package scripted

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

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

// Namespace returns a tenant with access to itself, whose UID is "uid-" and its
// name, at version "v1".
func Namespace(name string) *nsregistryv1.Namespace {
	return &nsregistryv1.Namespace{Name: name, Uid: "uid-" + name, Version: "v1", AccessNamespaces: []string{name}}
}

// Service is a RegistryService that runs a function for each stream.
type Service struct {
	nsregistryv1.UnimplementedRegistryServiceServer
	// Script is the handler of a stream whose hello and inventory have arrived.
	Script func(*Stream) error
}

// Subscribe serves the gRPC method.
func (s Service) Subscribe(wire nsregistryv1.RegistryService_SubscribeServer) error {
	stream, err := newStream(wire)
	if err != nil {
		return err
	}
	return s.Script(stream)
}

// Serve listens on loopback until ctx ends, and returns the address. It gives every
// part of every subscriber the named tenants.
func Serve(ctx context.Context, tenants ...string) (address string, err error) {
	return Listen(ctx, func(s *Stream) error {
		parts := s.Hello.GetParts()
		if len(parts) == 0 {
			parts = []string{""}
		}
		for _, part := range parts {
			for _, name := range tenants {
				s.Send(Add, part, Namespace(name))
			}
		}
		s.Synced()
		return s.Wait()
	}, nil)
}

// Listen serves a script, an AdminService or both on loopback until ctx ends, and
// returns the address. Like the real registry, it refuses a message over 1 MiB.
func Listen(ctx context.Context, script func(*Stream) error, admin nsregistryv1.AdminServiceServer, options ...grpc.ServerOption) (address string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := grpc.NewServer(append(options, grpc.MaxRecvMsgSize(1<<20))...)
	if script != nil {
		nsregistryv1.RegisterRegistryServiceServer(server, Service{Script: script})
	}
	if admin != nil {
		nsregistryv1.RegisterAdminServiceServer(server, admin)
	}
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	context.AfterFunc(ctx, server.Stop)
	return listener.Addr().String(), nil
}

// Registry hands each stream to a test, and listens on loopback until the test ends.
type Registry struct {
	Address string

	t       testing.TB
	streams chan *Stream
}

// New starts a registry.
func New(t testing.TB, options ...grpc.ServerOption) *Registry {
	t.Helper()
	r := &Registry{t: t, streams: make(chan *Stream)}
	// It outlives the test's context, so that clients stopped by that can say goodbye.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(stop)
	address, err := Listen(ctx, r.handOver, nil, options...)
	require.NoError(t, err)
	r.Address = address
	return r
}

func (r *Registry) handOver(s *Stream) error {
	s.t = r.t
	select {
	case r.streams <- s:
	case <-s.wire.Context().Done():
	}
	return s.Wait()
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
