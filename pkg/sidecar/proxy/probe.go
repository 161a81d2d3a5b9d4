package proxy

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/client-go/rest"
)

const probePath = "/nsregistry/healthz"

// Probe checks that a sidecar answers to the kubeconfig that it wrote. It involves
// neither the API server nor the registry, to which a sidecar subscribes only
// once its program has started.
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
		return fmt.Errorf("the sidecar at %s answered %s", config.Host, response.Status)
	}
	return nil
}
