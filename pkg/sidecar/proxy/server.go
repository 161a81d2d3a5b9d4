package proxy

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// listen refuses any address but loopback: whoever calls has the pod's rights.
func listen(ctx context.Context, address, kubeconfig string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, _ := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("--listen is %q: use a loopback address and a port, such as %s", address, DefaultListen)
	}
	if port == "0" {
		// A running program does not read its kubeconfig again.
		if earlier, err := readKubeconfig(kubeconfig); err == nil {
			if server, err := url.Parse(earlier.Host); err == nil && server.Hostname() == host {
				port = server.Port()
			}
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w: choose another port with --listen", err)
	}
	return listener, nil
}

// defaultInstance tells apart the sidecars of one host, and survives a restart.
func defaultInstance(address net.Addr) string {
	host, _ := os.Hostname() // The port will do without it.
	_, port, _ := net.SplitHostPort(address.String())
	return host + "-" + port
}

func (p *Proxy) serve(ctx context.Context) error {
	// The standard library logs each connection that a caller drops.
	quiet := slog.NewLogLogger(p.options.Logger.Handler(), slog.LevelDebug)
	server := &http.Server{
		Handler: p.authenticate(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.Header.Del("Authorization") // The upstream transport adds the pod's.
				r.Out.URL.RawQuery = r.In.URL.RawQuery
			},
			Transport:    p.adapter,
			BufferPool:   new(buffers),
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { writeError(w, err) },
			ErrorLog:     quiet,
		}),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{p.credentials.certificate}, MinVersion: tls.VersionTLS12},
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          quiet,
	}
	// On loopback a connection for each watch is cheap, and HTTP/2 would buffer
	// megabytes of events that then count as delivered.
	server.Protocols.SetHTTP1(true)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ServeTLS(p.listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (p *Proxy) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scheme, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
		switch {
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(p.credentials.Token)) != 1:
			writeError(w, apierrors.NewUnauthorized("nsregistry sidecar: use the kubeconfig that --write-kubeconfig names"))
		case req.URL.Path == probePath:
			p.serveProbe(w)
		default:
			next.ServeHTTP(w, req)
		}
	})
}

// writeError passes on the API server's Retry-After, and sends none of its own:
// client-go would repeat a write that may have been applied.
func writeError(w http.ResponseWriter, err error) {
	status := metav1.Status{Status: metav1.StatusFailure, Code: http.StatusBadGateway, Message: "nsregistry sidecar: " + err.Error()}
	if known := new(apierrors.StatusError); errors.As(err, &known) {
		status = known.Status()
	}
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(status.Details.RetryAfterSeconds))
	}
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // It fails only if the caller has gone.
}

// buffers saves ReverseProxy an allocation of 32 KiB for each request.
type buffers struct{ pool sync.Pool }

type buffer = [32 << 10]byte

func (b *buffers) Get() []byte {
	if reused, ok := b.pool.Get().(*buffer); ok {
		return reused[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
