package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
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
	address, err := scripted.Serve(ctx, "team-a")
	if err != nil {
		panic(err)
	}
	return address
}
