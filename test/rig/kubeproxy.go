package rig

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// KubeProxy stands between a program and the real API server, and can make chosen
// requests slow or fail. It changes no other request or answer.
type KubeProxy struct {
	// Kubeconfig acts as the program's account, through the proxy.
	Kubeconfig string

	t     T
	mu    sync.Mutex
	holds []*Hold
	pods  map[string]http.Handler
}

// Hold keeps requests from the API server.
type Hold struct {
	// Release lets the waiting requests and all later ones through.
	Release func()

	t        T
	match    func(*http.Request) bool
	code     int // to answer with, or zero to wait
	reached  atomic.Bool
	released chan struct{}
}

// NewKubeProxy starts a proxy for the registry that ends with the install's T.
func (in *Install) NewKubeProxy() *KubeProxy { return in.NewKubeProxyFor(in.Account) }

// NewKubeProxyFor is NewKubeProxy for another account.
func (in *Install) NewKubeProxyFor(account cluster.Account) *KubeProxy {
	in.t.Helper()
	config, err := in.Cluster.ConfigFor(in.t.Context(), account)
	Must(in.t, err)
	target, err := url.Parse(config.Host)
	Must(in.t, err)
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1, ErrorLog: quiet}
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config))
	Must(in.t, err)

	p := &KubeProxy{t: in.t, pods: map[string]http.Handler{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code := p.wait(r); code != 0 {
			http.Error(w, "the test refuses this request", code)
			return
		}
		if pod := p.pod(r); pod != nil {
			pod.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	// Not server.Close, which would wait for the registry's watches.
	in.t.Cleanup(func() { _ = server.Config.Close() })

	config.Host = server.URL
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.Kubeconfig, err = in.Cluster.WriteKubeconfig(config)
	Must(in.t, err)
	return p
}

// ServePod answers the requests for a pod's subresource proxy, since the API server
// does not pass those on to loopback.
func (p *KubeProxy) ServePod(name string, handler http.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pods[name] = handler
}

var podProxyPath = regexp.MustCompile(`/pods/([^/:]+):\d+/proxy/`)

func (p *KubeProxy) pod(r *http.Request) http.Handler {
	match := podProxyPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pods[match[1]]
}

// wait returns the code that a request is to fail with, or zero once it may pass.
func (p *KubeProxy) wait(r *http.Request) (code int) {
	p.mu.Lock()
	holds := p.holds
	p.mu.Unlock()
	for _, hold := range holds {
		if !hold.match(r) {
			continue
		}
		hold.reached.Store(true)
		if hold.code == 0 {
			select {
			case <-hold.released:
			case <-r.Context().Done():
			}
		}
		select {
		case <-hold.released:
		default:
			return hold.code
		}
	}
	return 0
}

// Hold makes matching requests wait, before the API server sees them.
func (p *KubeProxy) Hold(match func(*http.Request) bool) *Hold { return p.Fail(match, 0) }

// Fail answers matching requests with a status code. With zero, it is Hold.
func (p *KubeProxy) Fail(match func(*http.Request) bool, code int) *Hold {
	h := &Hold{t: p.t, match: match, code: code, released: make(chan struct{})}
	h.Release = sync.OnceFunc(func() { close(h.released) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds = append(p.holds, h)
	return h
}

// AwaitRequest waits until the hold has caught a request.
func (h *Hold) AwaitRequest() {
	h.t.Helper()
	Await(h.t, "a request to hold", func() error {
		if !h.reached.Load() {
			return errors.New("none has come")
		}
		return nil
	})
}
