// Package sweep deletes the workloads that Fission leaves running in a tenant that
// is removed or suspended, with the component's own rights.
//
//	executor    Deployments, Services, autoscalers and function pods
//	buildermgr  builders, with their Services and pods
//	keda        connectors with their pods, ScaledObjects and TriggerAuthentications
//
// It acts only when the registry removes a tenant, and the removal is acknowledged
// once they are gone. It spares Fission's own kinds, whatever the tenant made,
// another tenant's workloads in a shared namespace, and a new namespace of the same name.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

const (
	// timeout is below the registry's default ack timeout, so that the tenant's
	// record names what is left.
	timeout      = 15 * time.Second
	pollInterval = 500 * time.Millisecond
	maxInFlight  = 16
)

// Enable makes registry sweep for a Fission component, and must come before
// [client.Client.Run]. It does nothing for a component that makes no workloads.
func Enable(config *rest.Config, registry *client.Client, component string) error {
	sweep, err := New(config, registry, component)
	if err != nil || sweep == nil {
		return err
	}
	return registry.HandleSweep(sweep)
}

// New returns the function that [Enable] gives to [client.Client.HandleSweep], for
// a caller that wraps it. That is nil for a component that makes no workloads.
func New(config *rest.Config, registry *client.Client, component string) (func(context.Context, client.Namespace) error, error) {
	if config == nil || registry == nil {
		return nil, errors.New("nsregistry: a sweep needs a rest.Config and a client")
	}
	w, ok := workloadsOf[component]
	if !ok {
		return nil, nil
	}
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil // maxInFlight is the bound.
	kube, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("nsregistry: connect to the API server: %w", err)
	}
	s := &sweeper{api: api{kube: kube, slots: limit.NewSemaphore(maxInFlight)}, registry: registry, workloads: w}
	return s.sweep, nil
}

type sweeper struct {
	api       api
	registry  *client.Client
	workloads workloads
}

// sweep deletes a tenant's workloads until none is left.
func (s *sweeper) sweep(ctx context.Context, tenant client.Namespace) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	searches := make([]*search, len(tenant.AccessNamespaces))
	for i, namespace := range tenant.AccessNamespaces {
		searches[i] = &search{sweeper: s, tenant: tenant.Name, namespace: namespace, deployments: map[string]bool{}}
	}

	var left []leftover
	for {
		found, err := s.pass(ctx, tenant, searches)
		switch {
		case err != nil && (ctx.Err() == nil || len(left) == 0):
			return fmt.Errorf("sweep: %w", err)
		case err != nil:
			return stillThere(left)
		// One empty pass after a deletion is not enough: a ReplicaSet may yet replace a pod.
		case len(found) == 0 && len(left) == 0:
			return nil
		}
		left = found
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done(): // The next pass fails at once.
		}
	}
}

// pass deletes what it finds, and returns that.
func (s *sweeper) pass(ctx context.Context, tenant client.Namespace, searches []*search) ([]leftover, error) {
	var found []leftover
	for _, search := range searches {
		more, err := search.find(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	if len(found) == 0 {
		return nil, nil
	}
	// Checking after the lists proves that they were of the tenant's own namespace.
	if replaced, err := s.api.replaced(ctx, tenant); replaced || err != nil {
		return nil, err
	}
	return found, s.api.deleteAll(ctx, found)
}

func stillThere(left []leftover) error {
	const maxNamed = 3
	var names []string
	for _, l := range left[:min(len(left), maxNamed)] {
		name := l.String()
		if len(l.object.Finalizers) > 0 {
			name += fmt.Sprintf(" (finalizers %q)", l.object.Finalizers)
		}
		names = append(names, name)
	}
	if more := len(left) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("sweep: deleted but still there: %s; look for a finalizer or a node that is down", strings.Join(names, ", "))
}
