package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/client"
)

// Op is which of a part's handlers was called.
type Op string

// The handlers.
const (
	Add    Op = "add"
	Resync Op = "resync"
	Remove Op = "remove"
)

// Call is one call of a handler, recorded when it starts.
type Call struct {
	client.Namespace
	Op   Op
	Part string
	Time time.Time
}

// Match selects calls. An empty field matches all.
type Match struct {
	Op         Op
	Part, Name string
}

func (m Match) matches(c Call) bool {
	return cmp.Or(m.Op, c.Op) == c.Op && cmp.Or(m.Part, c.Part) == c.Part && cmp.Or(m.Name, c.Name) == c.Name
}

// Hook is the work of a handler.
type Hook func(context.Context, Call) error

type rule struct {
	match Match
	hook  Hook
}

// Subscriber is a component inside this process, built on the real client. It
// records every call, and a test decides how each ends.
type Subscriber struct {
	// Config and Parts may be changed before Start.
	Config client.Config
	Parts  []string
	// Client is set by Start.
	Client *client.Client

	in   *Install
	stop func()

	mu    sync.Mutex
	calls []Call
	rules []*rule
}

// Subscribe starts a subscriber and waits until it has synced.
func (in *Install) Subscribe(component string, parts ...string) *Subscriber {
	in.t.Helper()
	s := in.NewSubscriber(component, parts...)
	s.Start()
	s.AwaitSynced()
	return s
}

// Subscribers is one instance of each required component.
type Subscribers struct{ Buildermgr, Executor, Router *Subscriber }

// All returns the three.
func (s Subscribers) All() []*Subscriber { return []*Subscriber{s.Buildermgr, s.Executor, s.Router} }

// SubscribeAll subscribes the required components, so that tenants can become active.
func (in *Install) SubscribeAll() Subscribers {
	in.t.Helper()
	return Subscribers{in.Subscribe("buildermgr"), in.Subscribe("executor"), in.Subscribe("router")}
}

// NewSubscriber returns a subscriber that has yet to be started.
func (in *Install) NewSubscriber(component string, parts ...string) *Subscriber {
	in.t.Helper()
	options := in.dialOptions(in.Address, in.TokenFile(in.ComponentAccount(component)))
	return &Subscriber{in: in, Parts: parts, Config: client.Config{
		Component: component,
		Instance:  fmt.Sprintf("%s-%d", component, in.instances.Add(1)),
		Address:   options.Address, CAFile: options.CAFile, TokenFile: options.TokenFile, Insecure: options.Insecure,
		// A blocked call stays unanswered for as long as the test wants.
		Timeout: time.Hour,
		Logger:  slog.New(slog.DiscardHandler),
	}}
}

// Start runs a new client, which has nothing, like a restarted process.
func (s *Subscriber) Start() {
	t := s.in.t
	t.Helper()
	c, err := client.New(s.Config)
	Must(t, err)
	parts := s.Parts
	if len(parts) == 0 {
		parts = []string{""}
	}
	for _, part := range parts {
		Must(t, c.Handle(part, client.Handler{Add: s.handler(Add, part), Resync: s.handler(Resync, part), Remove: s.handler(Remove, part)}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.Run(ctx); err != nil {
			t.Errorf("%s: %v", s.Config.Instance, err)
		}
	})
	s.Client, s.stop = c, func() { cancel(); running.Wait() }
	t.Cleanup(s.stop)
}

// Stop disconnects for good, without letting go of anything.
func (s *Subscriber) Stop() { s.stop() }

func (s *Subscriber) handler(op Op, part string) func(context.Context, client.Namespace) error {
	return func(ctx context.Context, namespace client.Namespace) error {
		call := Call{Namespace: namespace, Op: op, Part: part, Time: time.Now()}
		s.mu.Lock()
		s.calls = append(s.calls, call)
		rules := slices.Clone(s.rules)
		s.mu.Unlock()
		for _, rule := range rules {
			if !rule.match.matches(call) {
				continue
			}
			if err := rule.hook(ctx, call); err != nil {
				return err
			}
		}
		return nil
	}
}

// On runs a hook in each matching call, until undo.
func (s *Subscriber) On(match Match, hook Hook) (undo func()) {
	added := &rule{match, hook}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rules = slices.DeleteFunc(s.rules, func(r *rule) bool { return r == added })
	}
}

// Fail makes matching calls fail with a text, until heal.
func (s *Subscriber) Fail(match Match, text string) (heal func()) {
	return s.On(match, func(context.Context, Call) error { return errors.New(text) })
}

// Block keeps matching calls from returning, until unblock.
func (s *Subscriber) Block(match Match) (unblock func()) {
	unblocked := make(chan struct{})
	s.On(match, func(ctx context.Context, _ Call) error {
		select {
		case <-unblocked:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return sync.OnceFunc(func() { close(unblocked) })
}

// Calls returns the matching calls, in the order in which they started.
func (s *Subscriber) Calls(match Match) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return !match.matches(c) })
}

// Ops returns which handlers were called for a namespace, in order.
func (s *Subscriber) Ops(name string) []Op {
	var ops []Op
	for _, call := range s.Calls(Match{Name: name}) {
		ops = append(ops, call.Op)
	}
	return ops
}

// AwaitCalls waits until at least count matching calls have started, and returns them.
func (s *Subscriber) AwaitCalls(match Match, count int) []Call {
	s.in.t.Helper()
	s.in.Await(fmt.Sprintf("%s to get %d calls like %+v", s.Config.Instance, count, match), func() error {
		if got := len(s.Calls(match)); got < count {
			return fmt.Errorf("it got %d", got)
		}
		return nil
	})
	return s.Calls(match)
}

// AwaitSynced waits until the client has been through its initial events.
func (s *Subscriber) AwaitSynced() {
	s.in.t.Helper()
	s.in.Await(s.Config.Instance+" to sync", s.Client.Ready)
}

// Namespaces returns the names of the namespaces that it has, sorted.
func (s *Subscriber) Namespaces() []string {
	var names []string
	for _, namespace := range s.Client.Snapshot() {
		names = append(names, namespace.Name)
	}
	return names
}

// AwaitNamespaces waits until it has these namespaces, among others.
func (s *Subscriber) AwaitNamespaces(names ...string) {
	s.in.t.Helper()
	s.in.Await(s.Config.Instance+" to have its namespaces", func() error {
		if missing := slices.DeleteFunc(slices.Clone(names), s.Client.Has); len(missing) > 0 {
			return fmt.Errorf("it lacks %v", missing)
		}
		return nil
	})
}

// AwaitDropped waits until it has none of these namespaces.
func (s *Subscriber) AwaitDropped(names ...string) {
	s.in.t.Helper()
	s.in.Await(s.Config.Instance+" to let go", func() error {
		if i := slices.IndexFunc(names, s.Client.Has); i >= 0 {
			return fmt.Errorf("it has %s", names[i])
		}
		return nil
	})
}
