// Command apiproxy stands between the sidecars and the API server, and makes the
// lists and watches of one namespace slow or refused.
//
//	:6443  the Kubernetes API; requests keep the sidecar's own token
//	:9443  a webhook that points each new sidecar at that port
//	:8888  PUT /fault replaces the fault; GET /requests counts those that have met it
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// The Secret apiproxy is mounted here, in this pod and in each sidecar.
const (
	secretDir = "/var/run/apiproxy"
	certFile  = secretDir + "/tls.crt"
	keyFile   = secretDir + "/tls.key"
)

func newServer(address string, handler http.Handler) *http.Server {
	return &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}
}

func isListening(host string) bool {
	connection, err := (&net.Dialer{Timeout: time.Second}).DialContext(context.Background(), "tcp", host)
	if err != nil {
		return false
	}
	_ = connection.Close()
	return true
}

// serveAPI listens only while the API server does. client-go resumes a watch
// after a refused connection but lists again after a 502, so a proxy that stayed
// up would change what an outage does to a sidecar.
func serveAPI(upstream *url.URL, transport http.RoundTripper, f *faults) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		if !isListening(upstream.Host) {
			continue
		}
		server := newServer(":6443", nil)
		server.Handler = f.before(&httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
			Transport:     transport,
			FlushInterval: -1,
			// It would log each watch that a restart ends.
			ErrorLog: log.New(io.Discard, "", 0),
			ErrorHandler: func(_ http.ResponseWriter, r *http.Request, _ error) {
				if r.Context().Err() == nil && !isListening(upstream.Host) {
					_ = server.Close()
				}
				panic(http.ErrAbortHandler)
			},
		})
		if err := server.ListenAndServeTLS(certFile, keyFile); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
		log.Print("the API server is down")
	}
}

func main() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	upstream, err := url.Parse(config.Host)
	if err != nil {
		log.Fatal(err)
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil {
		log.Fatal(err)
	}
	f := newFaults()
	go serveAPI(upstream, transport, f)
	go func() { log.Fatal(newServer(":9443", http.HandlerFunc(admit)).ListenAndServeTLS(certFile, keyFile)) }()
	http.HandleFunc("PUT /fault", f.replace)
	http.HandleFunc("GET /requests", f.count)
	log.Fatal(newServer(":8888", nil).ListenAndServe())
}
