package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/internal/hello"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Client follows the registry for one component. It is safe for concurrent use.
type Client struct {
	config Config
	dial   dial.Options
	log    *slog.Logger

	synced     chan struct{} // closed once every part has synced
	stopped    chan struct{} // closed when Run returns
	goroutines sync.WaitGroup

	mu      sync.Mutex // guards what follows, and all state of parts and subscriptions
	started bool
	// These three are fixed once started.
	parts       []*part
	sweep       func(context.Context, Namespace) error
	dialOptions []grpc.DialOption

	subscription *subscription            // the latest, or nil before the first
	sweeps       map[string]*runningSweep // by namespace
	unsynced     int                      // parts whose Synced has yet to return
	problem      error                    // why the last stream ended, until the next one answers
}

// New checks the configuration and returns a client. It does not connect.
func New(config Config) (*Client, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("nsregistry: %w", err)
	}
	options, err := config.dialOptions()
	if err != nil {
		return nil, fmt.Errorf("nsregistry: %w", err)
	}
	return &Client{
		config:  config,
		dial:    options,
		log:     config.Logger.With("component", config.Component),
		synced:  make(chan struct{}),
		stopped: make(chan struct{}),
		sweeps:  map[string]*runningSweep{},
	}, nil
}

// Handle registers a part of the component, before [Client.Run]. Each part gets
// every event, and fails and is retried on its own. A component of one part
// leaves its name empty; otherwise each of up to 16 names is a DNS label.
func (c *Client) Handle(part string, handler Handler) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.started:
		return errors.New("nsregistry: the client is already running: register every part before Run")
	case len(c.parts) > 0 && (part == "" || c.parts[0].name == ""):
		return errors.New("nsregistry: a component with several parts must give each a name")
	case c.part(part) != nil:
		return fmt.Errorf("nsregistry: part %q already has a handler", part)
	}
	if part != "" {
		greeting := c.hello()
		greeting.Parts = append(greeting.Parts, part)
		if err := hello.Validate(greeting); err != nil {
			return fmt.Errorf("nsregistry: %w", err)
		}
	}
	c.parts = append(c.parts, newPart(part, handler, c.config.Concurrency))
	return nil
}

// SetDialOptions sets gRPC options, before [Client.Run], that are applied after
// the client's own: an interceptor, a dialer or other keepalive times.
func (c *Client) SetDialOptions(options ...grpc.DialOption) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		return errors.New("nsregistry: the client is already running: set dial options before Run")
	}
	c.dialOptions = slices.Clone(options)
	return nil
}

// Run follows the registry until ctx ends, through any outage or refusal. It then
// says goodbye, so that no removal waits for this instance, cancels the running
// calls, waits for each up to its deadline, and returns nil. Let it return before
// the process exits. It removes nothing on the way out. A client runs once.
//
// With no handler, the client only keeps the set of namespaces.
func (c *Client) Run(ctx context.Context) error {
	if err := c.start(); err != nil {
		return err
	}
	defer close(c.stopped)
	defer c.goroutines.Wait()
	if err := c.stayConnected(ctx); err != nil {
		return fmt.Errorf("nsregistry: %w", err)
	}
	return nil
}

// hello identifies this client. The caller holds the lock.
func (c *Client) hello() *nsregistryv1.Hello {
	state := &nsregistryv1.Hello{
		Component:    c.config.Component,
		Instance:     c.config.Instance,
		Capabilities: []nsregistryv1.Capability{nsregistryv1.Capability_CAPABILITY_GOODBYE, nsregistryv1.Capability_CAPABILITY_RETRACT},
	}
	if c.sweep != nil {
		state.Capabilities = append(state.Capabilities, nsregistryv1.Capability_CAPABILITY_SWEEP)
	}
	for _, p := range c.parts {
		if p.name != "" {
			state.Parts = append(state.Parts, p.name)
		}
	}
	return state
}

func (c *Client) start() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		return errors.New("nsregistry: Run was already called: make a new client")
	}
	c.started = true
	if len(c.parts) == 0 {
		c.parts = []*part{newPart("", Handler{}, c.config.Concurrency)}
	}
	c.unsynced = len(c.parts)
	return nil
}

// Ready is a readiness check. It returns nil once every part has been through
// the namespaces that were served at start, whether or not each call succeeded,
// and from then on: losing the registry does not make a component unready.
// Until then, the error says what is awaited.
func (c *Client) Ready() error {
	select {
	case <-c.synced:
		return nil
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.started:
		return errors.New("nsregistry: not synced: Run has not been called")
	case c.problem != nil:
		return fmt.Errorf("nsregistry: not synced with %s: %w", c.dial.Address, c.problem)
	}
	return fmt.Errorf("nsregistry: not synced with %s: waiting for the initial namespaces", c.dial.Address)
}

// WaitSynced blocks until [Client.Ready] returns nil. It fails, saying what was
// awaited, if ctx ends or Run returns first. A handler must not call it.
func (c *Client) WaitSynced(ctx context.Context) error {
	cause := errors.New("the client stopped")
	select {
	case <-c.synced:
	case <-c.stopped:
	case <-ctx.Done():
		cause = ctx.Err()
	}
	if err := c.Ready(); err != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return nil
}

// Snapshot returns the namespaces that the component has, sorted by name. It
// has one from the start of its first Add until Remove has succeeded in every part.
func (c *Client) Snapshot() []Namespace {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := map[string]Namespace{}
	for _, p := range slices.Backward(c.parts) { // The first part wins, as in Get.
		for name, state := range p.namespaces {
			all[name] = state.namespace
		}
	}
	snapshot := make([]Namespace, 0, len(all))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		snapshot = append(snapshot, all[name].clone())
	}
	return snapshot
}

// Get returns a namespace if the component has it.
func (c *Client) Get(name string) (Namespace, bool) {
	namespace, ok := c.lookup(name)
	return namespace.clone(), ok
}

// Has reports whether the component has a namespace.
func (c *Client) Has(name string) bool {
	_, ok := c.lookup(name)
	return ok
}

func (c *Client) lookup(name string) (Namespace, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.parts {
		if state := p.namespaces[name]; state != nil {
			return state.namespace, true
		}
	}
	return Namespace{}, false
}

func (c *Client) part(name string) *part {
	for _, p := range c.parts {
		if p.name == name {
			return p
		}
	}
	return nil
}

// signal wakes the reader of a channel whose capacity is one.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
