package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/rig"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// changesPerRun is how many changes one side of a pair takes its median over.
const changesPerRun = 21

// audience is many subscribers, each on its own connection, that acknowledge at once.
type audience struct {
	*stage
	admin nsregistryv1.AdminServiceClient
	size  int
	// told gets a value when a stream is synced, and for each batch after that.
	told chan struct{}
}

func (b bench) fanOut() {
	b.onStage(false, func(stage *stage) {
		s := stage.serve()
		names := s.namespaces(b.tenants)
		s.burst(names)
		registry := stage.gather(s.Address, b.streams)
		bare := stage.gather(stage.startChild("floor-broadcast").await(1), b.streams)
		s.awaitAnswered(b.streams + len(rig.Required()))
		b.report.value(measure{fmt.Sprintf("Registry RSS with %d streams of %d namespaces", b.streams, b.tenants), "MiB", 150},
			mebibytes(s.registry.RSS()))

		var ours, floor float64
		b.interleave(
			func() { ours = registry.medianChange(names[0]) },
			func() { floor = bare.medianChange(names[0]) },
			func() {
				b.report.ratio(measure{fmt.Sprintf("One change to %d streams of %d namespaces", b.streams, b.tenants), "ms", 2}, ours, floor)
			})
	})
}

func (s *stage) gather(address string, size int) audience {
	a := audience{stage: s, admin: s.AdminAt(address), size: size, told: make(chan struct{}, size)}
	for i := range size {
		stream, err := nsregistryv1.NewRegistryServiceClient(s.Dial(address, "")).Subscribe(s.t.Context())
		rig.Must(s.t, err)
		rig.Must(s.t, stream.Send(&nsregistryv1.SubscribeRequest{Hello: &nsregistryv1.Hello{Component: "router", Instance: fmt.Sprint(i)}}))
		go a.listen(stream)
		a.await(1)
	}
	return a
}

func (a audience) listen(stream nsregistryv1.RegistryService_SubscribeClient) {
	synced := false
	for {
		response, err := stream.Recv()
		if err != nil {
			return
		}
		if synced = synced || response.GetSynced(); synced {
			a.told <- struct{}{}
		}
		request := &nsregistryv1.SubscribeRequest{}
		for _, event := range response.GetEvents() {
			request.Acks = append(request.Acks, &nsregistryv1.Ack{Id: event.GetId()})
		}
		_ = stream.Send(request) // Recv reports a broken stream.
	}
}

func (a audience) await(streams int) {
	ctx, cancel := context.WithTimeout(a.t.Context(), time.Minute)
	defer cancel()
	for range streams {
		select {
		case <-a.told:
		case <-ctx.Done():
			a.t.Fatalf("a stream was not told: %v", ctx.Err())
		}
	}
}

// medianChange returns the milliseconds from a request to the last stream hearing of it.
func (a audience) medianChange(name string) float64 {
	var took []time.Duration
	for range changesPerRun {
		// Time for the acks of the last change.
		time.Sleep(100 * time.Millisecond)
		took = append(took, timed(func() {
			_, err := a.admin.Resync(a.t.Context(), &nsregistryv1.ResyncRequest{Name: name, Component: "router"})
			rig.Must(a.t, err)
			a.await(a.size)
		}))
	}
	return percentile(took, 50)
}

// broadcaster is a bare gRPC server: Resync sends one event to every stream.
type broadcaster struct {
	nsregistryv1.UnimplementedAdminServiceServer

	mu      sync.Mutex
	streams []chan *nsregistryv1.SubscribeResponse
}

func broadcast(ctx context.Context, _ []string) error {
	b := &broadcaster{}
	address, err := scripted.Listen(ctx, b.subscribe, b)
	if err != nil {
		return err
	}
	fmt.Println(address)
	<-ctx.Done()
	return nil
}

// subscribe sends from the stream's own goroutine, as the registry does.
func (b *broadcaster) subscribe(stream *scripted.Stream) error {
	responses := make(chan *nsregistryv1.SubscribeResponse, 1)
	responses <- &nsregistryv1.SubscribeResponse{Synced: true}
	b.mu.Lock()
	b.streams = append(b.streams, responses)
	b.mu.Unlock()
	for {
		if err := stream.Respond(<-responses); err != nil {
			return err
		}
	}
}

func (b *broadcaster) Resync(_ context.Context, request *nsregistryv1.ResyncRequest) (*nsregistryv1.ResyncResponse, error) {
	name := request.GetName()
	response := &nsregistryv1.SubscribeResponse{Events: []*nsregistryv1.Event{{
		Id: 1, Type: nsregistryv1.EventType_EVENT_TYPE_RESYNC,
		Namespace: &nsregistryv1.Namespace{
			Name: name, Uid: "00000000-0000-0000-0000-000000000000", Version: "000000000000000000000000", AccessNamespaces: []string{name},
			Labels: map[string]string{"fission.io/managed": "true", "kubernetes.io/metadata.name": name},
		},
	}}}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, responses := range b.streams {
		responses <- response
	}
	return &nsregistryv1.ResyncResponse{}, nil
}
