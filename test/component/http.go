package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/fission-nsregistry/nsregistry/client"
)

func serveHTTP(ctx context.Context, address string, registry *client.Client, out *printer) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := registry.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /namespaces", func(w http.ResponseWriter, _ *http.Request) {
		uids := map[string]string{}
		for _, namespace := range registry.Snapshot() {
			uids[namespace.Name] = namespace.UID
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(uids) // It fails only if the caller left.
	})
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("--http-listen: %w", err)
	}
	out.print(line{Event: "listening", Address: listener.Addr().String()})

	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
