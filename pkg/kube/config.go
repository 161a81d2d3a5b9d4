// Package kube holds what every part that talks to the API server needs: a
// client configuration, informers that are never silent, and errors that name
// their fix. It is one of the service's own parts, not an API for other programs.
package kube

import "k8s.io/client-go/rest"

// LoadConfig reads the given kubeconfig. Without one it tries KUBECONFIG,
// ~/.kube/config and the pod's ServiceAccount.
func LoadConfig(kubeconfig string) (*rest.Config, error) {
	config, _, err := LoadContext(kubeconfig, "")
	return config, err
}
