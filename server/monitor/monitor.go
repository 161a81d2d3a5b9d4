// Package monitor serves the HTTP endpoint for probes, metrics and profiles.
// It is one of the service's own parts, not an API for other programs.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
	"github.com/fission-nsregistry/nsregistry/server/limit"
)

const (
	maxReasonBytes = 4096
	// connectionBudget allows 256 idle connections.
	connectionBudget = 256 * limit.ConnCost
	// maxScrapes bounds the scrapes under way, each of which holds a copy of the metrics.
	maxScrapes = 16
)

// Options say what the endpoint shows.
type Options struct {
	Metrics prometheus.Gatherer
	// Stuck returns what only a restart can mend, or nil.
	Stuck func() error
	// Ready returns why the replica should get no calls, or nil.
	Ready func() error
	// NoneReadier reports whether no other replica can be ready while this one is not.
	NoneReadier func() bool
	// Problem returns what is wrong although the replica is ready, or nil.
	Problem func() error
	// Pprof adds /debug/pprof/.
	Pprof bool
}

// Handler serves /healthz, /readyz, /readyz/webhook and /metrics.
func Handler(options Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := options.Stuck(); err != nil {
			answer(w, http.StatusServiceUnavailable, err.Error())
		} else {
			answer(w, http.StatusOK, "ok")
		}
	})
	readyz := func(w http.ResponseWriter, _ *http.Request) {
		if err := options.Ready(); err != nil {
			answer(w, http.StatusServiceUnavailable, "not ready: "+err.Error())
		} else if err := options.Problem(); err != nil {
			answer(w, http.StatusOK, "ok, but "+err.Error())
		} else {
			answer(w, http.StatusOK, "ok")
		}
	}
	mux.HandleFunc("GET /readyz", readyz)
	// The webhook needs only the process, and shares the API's Service. As the pod's
	// probe, this keeps a replica in that Service when it would otherwise be empty.
	mux.HandleFunc("GET /readyz/webhook", func(w http.ResponseWriter, r *http.Request) {
		if err := options.Ready(); err != nil && options.NoneReadier() {
			answer(w, http.StatusOK, "ok for the webhook, but not ready: "+err.Error())
		} else {
			readyz(w, r)
		}
	})
	// A gzip writer takes a megabyte, to shrink a few dozen kilobytes.
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Metrics, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: maxScrapes}))
	if options.Pprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func answer(w http.ResponseWriter, code int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_, _ = fmt.Fprintln(w, text.Line(line, maxReasonBytes))
}

// Serve answers on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	server := &http.Server{
		Handler:           Handler(options),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(limit.NewListener(listener, connectionBudget)); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("cannot serve HTTP: %w", err)
	}
	return nil
}
