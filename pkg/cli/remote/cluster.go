// Package remote reaches an install with only a kubeconfig: it finds the
// install, forwards a port to one of its pods, and gets its CA and a token.
//
// It is a part of the service, not an API: it may change in any release.
package remote

import (
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// requestTimeout is the API server's own limit for a request.
const requestTimeout = time.Minute

// Cluster is one context of a kubeconfig.
type Cluster struct {
	Config *rest.Config
	Client kubernetes.Interface
	// namespace is the context's.
	namespace string
}

// Load reads a kubeconfig. Empty arguments mean what they mean to kubectl.
func Load(kubeconfig, context string) (*Cluster, error) {
	config, namespace, err := kube.LoadContext(kubeconfig, context)
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &Cluster{Config: config, Client: client, namespace: namespace}, nil
}
