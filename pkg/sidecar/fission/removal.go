package fission

import (
	"context"
	"fmt"
	"time"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/sweep"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// A component ignores the deletion of an object outside its tenants. So a
// FissionTenant stays until the component has had time to see its objects go, and
// only then are the workloads that the component left swept.

const linger = 5 * time.Second

// retire deletes a FissionTenant in the background, so that the next stage of the
// removal need not wait for it.
func (a *adapter) retire(name string) {
	leaving := a.tenants.startLeaving(a.ctx, name)
	if leaving == nil {
		return
	}
	go func() {
		// After a restart of the sidecar, the objects go only when the informers return.
		if a.proxy.AwaitWatches(leaving) != nil {
			return
		}
		select {
		case <-time.After(linger):
		case <-leaving.Done():
		}
		if err := a.tenants.drop(leaving, name); err != nil {
			a.log.Warn("cannot forget a removed tenant; a restart will remove it again", "namespace", name, "error", err.Error())
		}
	}()
}

// Sweeper deletes the workloads that the component left, once it can make no more.
func (a *adapter) Sweeper(registry *client.Client) (proxy.Call, error) {
	deleteLeftovers, err := sweep.New(a.upstream, registry, a.component)
	if deleteLeftovers == nil {
		return nil, err
	}
	return func(ctx context.Context, removed client.Namespace) error {
		if err := a.tenants.await(ctx, removed.Name, func(t *tenant) bool { return t.leaving == nil }); err != nil {
			return fmt.Errorf("wait for %s to let go: %w", a.component, err)
		}
		return deleteLeftovers(ctx, removed)
	}, nil
}
