// Package scope answers lists and watches of all namespaces with the objects of the
// tenants. Package client/scope is its public face and describes its behaviour; the
// sidecar uses the rest.
package scope

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
)

// Options configure a [Scope]. The first three are those of client/scope.
type Options struct {
	Part             string
	ClusterWideWatch bool
	Logger           *slog.Logger

	// BeforeGiving is called before any object of a tenant can be delivered. Its
	// error fails the tenant.
	BeforeGiving func(tenant string) error
	// IdentityOnly are the resources whose objects are cut down to their name,
	// namespace, UID and version. Their content is never read.
	IdentityOnly []schema.GroupVersionResource
	// Demand names the resources that are not watched in every tenant.
	Demand Demand
	// SaveDir keeps the delivered objects of those resources, so that they outlast a
	// restart. See [savedObjects].
	SaveDir string
}

// Scope joins the namespaces that the component has to its open watches.
//
// Each watch has a namespaceWatch for each namespace, which remembers the objects
// that it has delivered and gets their changes from an upstream watch of its own or
// from the clusterWatch. Every goroutine belongs to a request or to [Scope.FollowDemand],
// and ends with it.
type Scope struct {
	options      Options
	impersonates string
	registry     *client.Client
	api          *upstream
	demand       *demand
	snapshots    snapshots

	// synced is closed once the initial namespaces are given. No watch opens before
	// then, so the handlers for those namespaces have nothing to wait for.
	synced chan struct{}

	mu      sync.Mutex                 // never held during I/O
	access  map[string][]string        // tenant → its access namespaces
	given   map[string]*givenNamespace // by name
	watches []*watch                   // oldest first, so that a fault is always reported alike
	// unlisted has the queries of informers whose list failed, and when it last did.
	// Such an informer has no watch, and still needs each tenant.
	unlisted map[query]time.Time
}

// New returns a scope that has no namespace yet.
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
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Scope{
		options:      options,
		impersonates: config.Impersonate.UserName,
		registry:     registry,
		api:          api,
		synced:       make(chan struct{}),
		access:       map[string][]string{},
		given:        map[string]*givenNamespace{},
		unlisted:     map[query]time.Time{},
	}
	s.demand = newDemand(s, options.Demand)
	return s, nil
}

// Synced says that the initial tenants have been added, and lets lists be answered.
func (s *Scope) Synced() { close(s.synced) }

// Transport answers all-namespaces lists and watches, and passes every other
// request to next. Requests must have the API server's URL.
func (s *Scope) Transport(next http.RoundTripper) http.RoundTripper {
	return &transport{scope: s, next: next}
}
