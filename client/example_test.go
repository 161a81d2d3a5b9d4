package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"

	"github.com/fission-nsregistry/nsregistry/client"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	// In a pod, Address and the credentials come from the environment.
	registry, err := client.New(client.Config{Component: "router", Address: serveTeamA(ctx), Insecure: true})
	if err != nil {
		panic(err)
	}
	err = registry.Handle("", client.Handler{
		Add: func(_ context.Context, tenant client.Namespace) error {
			fmt.Println("serving", tenant.Name)
			return nil
		},
		Remove: func(_ context.Context, tenant client.Namespace) error {
			fmt.Println("dropping", tenant.Name)
			return nil
		},
	})
	if err != nil {
		panic(err)
	}
	go func() { log.Println("stopped:", registry.Run(ctx)) }()

	if err := registry.WaitSynced(ctx); err != nil {
		panic(err)
	}
	fmt.Println(registry.Has("team-a"), registry.Has("team-b"))
	// Output:
	// serving team-a
	// true false
}

// Parts fail and are retried separately. The registry shows these two as
// buildermgr.env and buildermgr.pkg.
func ExampleClient_Handle() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	registry, err := client.New(client.Config{Component: "buildermgr", Address: serveTeamA(ctx), Insecure: true})
	if err != nil {
		panic(err)
	}

	err = errors.Join(
		registry.Handle("env", client.Handler{Add: func(_ context.Context, tenant client.Namespace) error {
			fmt.Println("watching environments in", tenant.AccessNamespaces)
			return nil
		}}),
		registry.Handle("pkg", client.Handler{Add: func(context.Context, client.Namespace) error {
			return errors.New("the package store is full")
		}}),
	)
	if err != nil {
		panic(err)
	}
	go func() { log.Println("stopped:", registry.Run(ctx)) }()

	// One failed tenant does not keep a component from being ready.
	fmt.Println("synced:", registry.WaitSynced(ctx) == nil)
	// Output:
	// watching environments in [team-a]
	// synced: true
}

// serveTeamA stands in for a registry with one tenant, and returns its address.
func serveTeamA(ctx context.Context) string {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := grpc.NewServer()
	nsregistryv1.RegisterRegistryServiceServer(server, teamA{})
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, server.Stop)
	return listener.Addr().String()
}

type teamA struct {
	nsregistryv1.UnimplementedRegistryServiceServer
}

func (teamA) Subscribe(stream nsregistryv1.RegistryService_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	parts := request.GetHello().GetParts()
	if len(parts) == 0 {
		parts = []string{""}
	}
	response := &nsregistryv1.SubscribeResponse{Synced: true}
	for i, part := range parts {
		response.Events = append(response.Events, &nsregistryv1.Event{
			Id:        uint64(i + 1),
			Type:      nsregistryv1.EventType_EVENT_TYPE_ADD,
			Part:      part,
			Namespace: &nsregistryv1.Namespace{Name: "team-a", Uid: "1", Version: "1", AccessNamespaces: []string{"team-a"}},
		})
	}
	err = stream.Send(response)
	for err == nil {
		_, err = stream.Recv()
	}
	return err
}
