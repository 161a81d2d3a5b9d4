package proxy_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// sidecar is a proxy before a server that can answer as no API server will on request.
type sidecar struct {
	t        *testing.T
	options  proxy.Options
	upstream *httptest.Server
	stop     func()
	// config is the kubeconfig as a program read it, once.
	config *rest.Config
}

func newSidecar(t *testing.T, upstream http.HandlerFunc) *sidecar {
	t.Helper()
	server := httptest.NewUnstartedServer(upstream)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	s := &sidecar{t: t, upstream: server, options: proxy.Options{
		Listen: "127.0.0.1:0", Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Logger: slog.New(slog.DiscardHandler),
		Upstream: &rest.Config{Host: server.URL + "/prefix", BearerToken: "the-pod's", TLSClientConfig: rest.TLSClientConfig{Insecure: true}},
	}}
	s.start()
	var err error
	s.config, err = clientcmd.BuildConfigFromFlags("", s.options.Kubeconfig)
	require.NoError(t, err)
	return s
}

func (s *sidecar) start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	p, err := proxy.New(ctx, s.options)
	require.NoError(s.t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(s.t, p.Run(ctx, proxy.NoAdapter{Proxy: p})) })
	s.stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(s.stop)
}

func (s *sidecar) do(method, uri, body string, header http.Header) *http.Response {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.config.Host+uri, strings.NewReader(body))
	require.NoError(s.t, err)
	req.Header = header
	transport, err := rest.TransportFor(s.config)
	require.NoError(s.t, err)
	response, err := transport.RoundTrip(req)
	require.NoError(s.t, err)
	return response
}

func TestARequestAndItsAnswerPassUnchanged(t *testing.T) {
	const uri = "/api/v1/namespaces/a/configmaps/x%2Fy?fieldManager=a;b"
	s := newSidecar(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "PATCH /prefix"+uri, r.Method+" "+r.RequestURI)
		assert.Equal(t, http.Header{
			"Authorization": {"Bearer the-pod's"}, "Content-Type": {"application/cbor"}, "Content-Length": {"4"},
			"User-Agent": {"mine"}, "Accept-Encoding": {"gzip"},
		}, r.Header)
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Warning", `299 - "careful"`)
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.Copy(w, r.Body)
	})

	response := s.do(http.MethodPatch, uri, "body", http.Header{"Content-Type": {"application/cbor"}, "User-Agent": {"mine"}})
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
	assert.Equal(t, "7", response.Header.Get("Retry-After"))
	assert.Equal(t, `299 - "careful"`, response.Header.Get("Warning"))
	assert.Equal(t, "body", string(body))
}

func TestAnUpgradeCarriesBothDirections(t *testing.T) {
	s := newSidecar(t, func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+r.Header.Get("Upgrade")+"\r\n\r\n")
			_, _ = io.CopyN(conn, buffered, 4)
		}
	})
	for _, protocol := range []string{"SPDY/3.1", "websocket"} {
		response := s.do(http.MethodGet, "/api/v1/namespaces/a/pods/b/exec", "", http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}})
		require.Equal(t, http.StatusSwitchingProtocols, response.StatusCode)
		stream, ok := response.Body.(io.ReadWriter)
		require.True(t, ok)
		_, err := io.WriteString(stream, "ping")
		require.NoError(t, err)
		echo := make([]byte, 4)
		_, err = io.ReadFull(stream, echo)
		require.NoError(t, err)
		assert.Equal(t, "ping", string(echo))
		require.NoError(t, response.Body.Close())
	}
}

func TestAnUnreachableAPIServerInvitesNoRepeatedWrite(t *testing.T) {
	s := newSidecar(t, nil)
	s.upstream.Close()
	response := s.do(http.MethodPost, "/api/v1/namespaces/a/pods", "{}", http.Header{})
	defer response.Body.Close()
	assert.Equal(t, http.StatusBadGateway, response.StatusCode)
	assert.Empty(t, response.Header.Get("Retry-After"))
	assert.NoError(t, proxy.Probe(t.Context(), s.options.Kubeconfig))
}

func TestTheKubeconfigIsPrivateAndOutlivesARestart(t *testing.T) {
	s := newSidecar(t, func(http.ResponseWriter, *http.Request) {})
	for _, file := range []string{s.options.Kubeconfig, s.options.Kubeconfig + ".state/credentials"} {
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	s.stop()
	assert.ErrorContains(t, proxy.Probe(t.Context(), s.options.Kubeconfig), "does not answer")

	s.start()
	response := s.do(http.MethodGet, "/version", "", http.Header{})
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
