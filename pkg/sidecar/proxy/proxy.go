package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/internal/scope"
)

// Options configure a [Proxy].
type Options struct {
	// Component is what to subscribe as. It may be empty if the adapter only forwards.
	Component string
	// Instance must be the same after a restart, which then replaces the old
	// stream. Default: the host's name and the port.
	Instance string
	// Namespace, if set, is what "all namespaces" means instead of the registry's
	// tenants, and the default of the kubeconfig. No Component is needed then.
	Namespace string
	// Listen is a loopback address. Port 0 is chosen once, and kept by a restart.
	Listen string
	// Kubeconfig is the file to write for the program. What a restart needs is
	// kept beside it.
	Kubeconfig string
	// Upstream is the API server, with the program's own rights.
	Upstream *rest.Config
	Logger   *slog.Logger

	// Demand has the resources that the program is known to watch, and may be allowed
	// to watch only a tenant at a time. One tenant in which they cannot be read then
	// holds up no other: a new program starts without that tenant, and after a restart
	// of the sidecar its objects come from the state folder.
	Demand scope.Demand
	// IdentityOnly are the resources of which the program's watches need no more
	// than each object's name and version.
	IdentityOnly []schema.GroupVersionResource
}

// Adapter fits the proxy to one program.
type Adapter interface {
	// RoundTrip gets each request of the program, and gives those that it does not
	// answer to [Proxy.RoundTrip]. An API status error is sent as that status.
	http.RoundTripper
	// Begin is told which tenants the program's lists have, before any is answered.
	// newProgram is false if the program has caches from an earlier subscription.
	Begin(tenants map[string]bool, newProgram bool)
	// Handler wraps the handler that delivers tenants to the program's watches.
	Handler(delivery client.Handler) client.Handler
	// Sweeper returns what deletes the program's leftovers after a Remove, or nil.
	Sweeper(*client.Client) (Call, error)
}

// Call is one function of a [client.Handler].
type Call = func(context.Context, client.Namespace) error

// Proxy is the sidecar of one program.
type Proxy struct {
	options     Options
	listener    net.Listener
	credentials credentials
	upstream    *upstream
	watches     *watches
	given       *Set          // the tenants whose objects the program may have
	caughtUp    chan struct{} // closed once the probe passes

	// These are set by Run, before the first request.
	ctx     context.Context
	adapter Adapter

	mu           sync.Mutex
	requests     int           // open requests that need the tenants
	subscription *subscription // the latest, which may have ended
}

// New listens and writes the kubeconfig. It needs neither the registry nor the
// API server to be up.
func New(ctx context.Context, options Options) (*Proxy, error) {
	p := &Proxy{options: options, caughtUp: make(chan struct{})}
	if options.Component != "" {
		if _, err := p.newClient(); err != nil {
			return nil, err
		}
	}
	if err := checkReplaceable(options.Kubeconfig); err != nil {
		return nil, err
	}
	var err error
	if p.upstream, err = newUpstream(options.Upstream); err != nil {
		return nil, fmt.Errorf("cannot use the API server's configuration: %w", err)
	}
	if p.listener, err = listen(ctx, options.Listen, options.Kubeconfig); err != nil {
		return nil, err
	}
	if err := p.prepareFiles(); err != nil {
		_ = p.listener.Close()
		return nil, fmt.Errorf("cannot write the kubeconfig and its state: %w; --write-kubeconfig needs a writable folder, such as an emptyDir", err)
	}
	if options.Instance == "" {
		p.options.Instance = defaultInstance(p.listener.Addr())
	}
	return p, nil
}

func (p *Proxy) prepareFiles() (err error) {
	resources, err := p.OpenSet("watches")
	if err != nil {
		return err
	}
	p.watches = newWatches(resources, p.options.Logger)
	if p.given, err = p.OpenSet("given"); err != nil {
		return err
	}
	if p.credentials, err = loadCredentials(p.statePath("credentials"), p.listener.Addr()); err != nil {
		return err
	}
	return p.credentials.writeKubeconfig(p.options.Kubeconfig, p.listener.Addr(), p.options.Namespace)
}

func (p *Proxy) statePath(name string) string {
	return filepath.Join(p.options.Kubeconfig+".state", name)
}

// Run serves the program until ctx ends, and then says goodbye to the registry.
func (p *Proxy) Run(ctx context.Context, adapter Adapter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.ctx, p.adapter = ctx, adapter
	p.options.Logger.Info("serving the Kubernetes API", "address", p.listener.Addr().String(), "kubeconfig", p.options.Kubeconfig)
	go p.catchUp()
	err := p.serve(ctx)
	cancel()

	p.mu.Lock()
	last := p.subscription
	p.mu.Unlock()
	if last != nil {
		<-last.done
	}
	return err
}

// RoundTrip answers a request as the proxy does with no adapter.
func (p *Proxy) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ok := apiresource.ParseCollection(req, "")
	if !ok || c.Namespace != "" {
		return p.Forward(req)
	}
	resource, err := p.upstream.discover(req.Context(), c.Resource)
	if err != nil {
		return nil, err
	}
	if !resource.Namespaced {
		return p.Forward(req)
	}
	if p.options.Namespace != "" {
		return p.Forward(inNamespace(req, c, p.options.Namespace))
	}
	return p.follow(req, c, func(s *subscription) (*http.Response, error) {
		return s.scope.Transport(p.upstream.transport).RoundTrip(p.upstream.address(req))
	})
}

// Forward sends a request to the API server as it is.
func (p *Proxy) Forward(req *http.Request) (*http.Response, error) { return p.upstream.forward(req) }

// ForwardToHost is Forward with the request's own Host header, which the API server's
// proxy for Services passes on.
func (p *Proxy) ForwardToHost(req *http.Request) (*http.Response, error) {
	addressed := p.upstream.address(req)
	addressed.Host = req.Host
	return p.upstream.transport.RoundTrip(addressed)
}

// inNamespace narrows a list or a watch of all namespaces to one.
func inNamespace(req *http.Request, c apiresource.Collection, namespace string) *http.Request {
	req = req.Clone(req.Context())
	req.URL.Path, req.URL.RawPath = path.Join(path.Dir(path.Clean(req.URL.Path)), "namespaces", namespace, c.Resource.Resource), ""
	return req
}

// NoAdapter is the [Adapter] of a program that needs none.
type NoAdapter struct{ *Proxy }

// Begin has nothing to do.
func (NoAdapter) Begin(map[string]bool, bool) {}

// Handler changes nothing.
func (NoAdapter) Handler(delivery client.Handler) client.Handler { return delivery }

// Sweeper has nothing to delete.
func (NoAdapter) Sweeper(*client.Client) (Call, error) { return nil, nil }
