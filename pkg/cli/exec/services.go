package exec

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// services passes requests to the router and storagesvc, through the API server's proxy for
// Services. Fission's CLI takes only a URL for each, with no CA or token. So this is plain
// HTTP, and a secret at the start of the path keeps out the machine's other users.
type services struct {
	*session

	listener net.Listener
	secret   string
}

// routerInternal is where the CLI after 1.27 sends "fission fn test". It too leads to the router's public port.
const routerInternal = "router-internal"

func (s *session) listenForServices(ctx context.Context) (*services, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback)
	return &services{session: s, listener: listener, secret: rand.Text()}, err
}

func (s *services) url(service string) string {
	return "http://" + s.listener.Addr().String() + s.localPath(service)
}

func (s *services) localPath(service string) string { return "/" + s.secret + "/" + service }

func (s *services) serve(ctx context.Context) error {
	mux := http.NewServeMux()
	s.handle(mux, fission.Router, s.callRouter)
	s.handle(mux, routerInternal, s.callRouter)
	s.handle(mux, fission.StorageService, s.callStorage)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		secret, _, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
		if subtle.ConstantTimeCompare([]byte(secret), []byte(s.secret)) != 1 {
			http.Error(w, "use the URL in FISSION_ROUTER_URL or FISSION_STORAGESVC_URL", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, req)
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (s *services) handle(mux *http.ServeMux, service string, call roundTripper) {
	mux.Handle(s.localPath(service)+"/", http.StripPrefix(s.localPath(service), &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.Host = "" },
		Transport: call,
		ErrorLog:  log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, req *http.Request, err error) {
			code := http.StatusBadGateway
			if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
				code = int(status.Status().Code)
			}
			err = remote.WithFix(err)
			// Of these answers, the CLI shows only the status.
			hidden := service == fission.StorageService || service == routerInternal && code == http.StatusForbidden
			if hidden && req.Context().Err() == nil {
				s.note(err)
			}
			http.Error(w, err.Error(), code)
		},
	}))
}

// refuse returns an error that the program gets with that status.
func refuse(code int32, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// forward returns a failure of the API server's as an error, and any answer of the Service as a response.
func (s *services) forward(req *http.Request, service string) (*http.Response, error) {
	namespace, name := s.settings.FissionNamespace, service+":"+fission.ServicePort
	base := "/api/v1/namespaces/" + namespace + "/services/" + name + "/proxy"
	req = req.Clone(req.Context())
	req.URL.Path, req.URL.RawPath = base+req.URL.Path, base+req.URL.EscapedPath()
	req.Header.Del("Authorization") // It would take the place of the caller's credentials.
	response, err := s.proxy.ForwardToHost(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the API server: %w", err)
	}
	if failure, ok := statusOf(response); ok {
		if kube.RefusedByRBAC(failure) {
			needed := kube.Permission{Verb: verbs[req.Method], Resource: "services/proxy", Name: name}
			return nil, s.Cluster.Refused(req.Context(), failure, needed, remote.Developers(s.settings.Name, namespace))
		}
		return nil, fmt.Errorf("the API server cannot reach the Service %s/%s: %w", namespace, service, failure)
	}
	// The API server points a redirect at its own proxy.
	if _, path, found := strings.Cut(response.Header.Get("Location"), base); found {
		response.Header.Set("Location", s.localPath(service)+path)
	}
	return response, nil
}

// verbs are those that RBAC checks for each method.
var verbs = map[string]string{
	http.MethodGet: "get", http.MethodHead: "get", http.MethodPost: "create",
	http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// callStorage signs with the tenant's key, so that storagesvc itself keeps the tenants apart.
func (s *services) callStorage(req *http.Request) (*http.Response, error) {
	key, err := s.storageKey(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	signed := fission.StorageRequest{Tenant: s.Tenant, Method: req.Method, URI: req.URL.RequestURI()}
	if req.Body != nil {
		if signed.Body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
		req.Body = io.NopCloser(bytes.NewReader(signed.Body))
	}
	for name, value := range signed.Sign(key, time.Now()) {
		req.Header.Set(name, value)
	}
	response, err := s.forward(req, fission.StorageService)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		s.note(errors.New("storagesvc refused the tenant's key: check that this machine's clock is right to the minute, then ask the platform team to run nsregistry doctor"))
	}
	return response, err
}

// storageKey is read for each request, so that a shell outlasts a rotation of the master.
func (s *services) storageKey(ctx context.Context) ([]byte, error) {
	secret, err := s.Cluster.Client.CoreV1().Secrets(s.Tenant).Get(ctx, fission.KeysSecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, refuse(http.StatusForbidden, "%s has no key for storagesvc, which an archive of 256 KiB or more needs: "+
			"only a tenant gets one, on Fission %s or later with fission.internalAuth.enabled", s.Tenant, fission.TenantKeysSince)
	} else if err != nil {
		return nil, s.Cluster.Explain(ctx, err, kube.Permission{Verb: "get", Resource: "secrets", Name: fission.KeysSecret}, remote.EditIn(s.Tenant))
	}
	key, err := hex.DecodeString(string(secret.Data[fission.StorageKeyField]))
	if err != nil {
		return nil, fmt.Errorf("%s in the Secret %s/%s was changed; delete the Secret, and the registry writes it anew", fission.StorageKeyField, s.Tenant, fission.KeysSecret)
	}
	return key, nil
}
