package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

const probePath = "/nsregistry/healthz"

// catchUpWithin bounds the wait for the tenants that arrived while the sidecar was
// down, so that one which hangs cannot keep the pod unready.
const catchUpWithin = 3 * time.Second

// catchUp closes caughtUp once the program's caches are as current as before the
// sidecar's restart.
func (p *Proxy) catchUp() {
	defer close(p.caughtUp)
	if p.watches.await(p.ctx, func() bool { return len(p.watches.missing) == 0 }) != nil {
		return
	}
	if s := p.known(); s != nil {
		ctx, cancel := context.WithTimeout(p.ctx, catchUpWithin)
		defer cancel()
		_ = s.registry.WaitSynced(ctx) // The registry waits for the acks that are left.
	}
}

func (p *Proxy) serveProbe(w http.ResponseWriter) {
	select {
	case <-p.caughtUp:
		w.WriteHeader(http.StatusOK)
	default:
		http.Error(w, "the component's caches are stale: "+p.watches.explain(), http.StatusServiceUnavailable)
	}
}

// Probe checks that a sidecar answers to the kubeconfig that it wrote. At a first
// start that involves neither the API server nor the registry. After a restart it
// fails until the program's informers are back, which keeps a stale pod unready.
func Probe(ctx context.Context, kubeconfig string) error {
	config, err := readKubeconfig(kubeconfig)
	if err != nil {
		return fmt.Errorf("the sidecar has not written its kubeconfig: %w", err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+probePath, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("the sidecar does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body) // The status will do without it.
		return fmt.Errorf("the sidecar at %s answered %s: %s", config.Host, response.Status, bytes.TrimSpace(reason))
	}
	return nil
}
