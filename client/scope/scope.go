package scope

import (
	"log/slog"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/scope"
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
// namespaces that registry has. Call it once, before [client.Client.Run], and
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

// Scope joins the namespaces that the component has to the watches it has open.
type Scope struct{ inner *scope.Scope }

// New is [Wrap] for a component that has more to do before it acknowledges. It
// registers nothing: call [Scope.Handler]'s functions from a handler of your own,
// and register that as [Options.Part].
func New(config *rest.Config, registry *client.Client, options Options) (*Scope, error) {
	inner, err := scope.New(config, registry, scope.Options{Part: options.Part, ClusterWideWatch: options.ClusterWideWatch, Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	return &Scope{inner}, nil
}

// Handler returns the functions that keep the scope in step with the registry:
// Add, Resync, Remove and Synced.
func (s *Scope) Handler() client.Handler {
	return client.Handler{Add: s.inner.Add, Resync: s.inner.Resync, Remove: s.inner.Remove, Synced: s.inner.Synced}
}

// Transport answers all-namespaces lists and watches, and passes every other
// request to next. Requests must have the API server's URL.
func (s *Scope) Transport(next http.RoundTripper) http.RoundTripper { return s.inner.Transport(next) }
