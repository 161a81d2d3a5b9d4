package scope

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
)

// Options configure [Wrap]. The zero value suits most components.
type Options struct {
	// Part names the part that Wrap registers. It is needed only if the client
	// has other handlers.
	Part string
	// ClusterWideWatch makes each watch cost one watch on the API server, which is
	// then filtered, instead of one per namespace. It applies to the resources
	// that the account may list and watch cluster-wide; the rest are unaffected.
	ClusterWideWatch bool
	// Logger gets lasting failures of the API server. Default: [slog.Default].
	Logger *slog.Logger
}

// Wrap returns a copy of config whose all-namespaces lists and watches cover the
// namespaces that registry holds. Call it once, before [client.Client.Run], and
// build any number of clients from the result.
//
// Set the host and credentials first: scoped requests always use those of config.
func Wrap(config *rest.Config, registry *client.Client, options Options) (*rest.Config, error) {
	s, err := New(config, registry, options)
	if err != nil {
		return nil, err
	}
	if err := registry.Handle(options.Part, s.Handler()); err != nil {
		return nil, err
	}
	scoped := rest.CopyConfig(config)
	scoped.Wrap(s.Transport)
	return scoped, nil
}

// New is [Wrap] for a component that has more to do before it acknowledges. It
// registers nothing: call [Scope.Handler]'s functions from a handler of your own,
// and register that as [Options.Part].
func New(config *rest.Config, registry *client.Client, options Options) (*Scope, error) {
	switch {
	case config == nil || registry == nil:
		return nil, errors.New("nsregistry: scope.Wrap needs a rest.Config and a client")
	case config.Timeout != 0:
		return nil, errors.New("nsregistry: rest.Config.Timeout would end scoped watches: leave it zero, and give calls a context with a deadline")
	}
	api, err := newUpstream(config)
	if err != nil {
		return nil, fmt.Errorf("nsregistry: connect to the API server: %w", err)
	}
	return &Scope{
		impersonates: config.Impersonate.UserName,
		registry:     registry,
		part:         options.Part,
		clusterWide:  options.ClusterWideWatch,
		log:          cmp.Or(options.Logger, slog.Default()),
		api:          api,
		synced:       make(chan struct{}),
		access:       map[string][]string{},
		holders:      map[string][]string{},
	}, nil
}

// Handler returns the functions that keep the scope in step with the registry.
// None of them is nil.
func (s *Scope) Handler() client.Handler {
	return client.Handler{Add: s.add, Resync: s.resync, Remove: s.remove, Synced: func() { close(s.synced) }}
}

// Transport answers all-namespaces lists and watches, and passes every other
// request to next. Requests must have the API server's URL.
func (s *Scope) Transport(next http.RoundTripper) http.RoundTripper {
	return &transport{scope: s, next: next}
}

// Scope joins the namespaces that the component holds to the watches it has open.
//
// Each watch has a namespaceWatch for each namespace, which remembers the objects
// that it has delivered and gets their changes from an upstream watch of its own or
// from the clusterWatch. Every goroutine belongs to a request and ends with it.
type Scope struct {
	impersonates string
	registry     *client.Client
	part         string
	clusterWide  bool
	log          *slog.Logger
	api          *upstream
	snapshots    snapshots

	// synced is closed once the initial namespaces are held. No watch opens before
	// then, so the handlers for those namespaces have nothing to wait for.
	synced chan struct{}

	mu      sync.Mutex          // never held during I/O
	access  map[string][]string // tenant → its access namespaces
	holders map[string][]string // namespace → the tenants that need it; never empty
	watches []*watch            // oldest first, so that a fault is always reported alike
}
