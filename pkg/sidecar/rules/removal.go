package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/sweep"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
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
		if sleep(leaving, linger) == nil {
			a.tenants.finishLeaving(leaving, name)
		}
	}()
}

// Sweeper deletes the workloads that the component left, once it can make no more.
func (a *adapter) Sweeper(registry *client.Client) (proxy.Call, error) {
	deleteLeftovers, err := sweep.New(a.upstream, registry, a.Name)
	if deleteLeftovers == nil {
		return nil, err
	}
	kube, err := metadata.NewForConfig(a.upstream)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, removed client.Namespace) error {
		// The wait delays each later stage, such as the router's after keda's.
		if a.mayMakeWorkloads(ctx, kube, removed.Name) {
			if err := a.tenants.await(ctx, removed.Name, func(t *tenant) bool { return t.leaving == nil }); err != nil {
				return fmt.Errorf("wait for %s to let go: %w", a.Name, err)
			}
		}
		return deleteLeftovers(ctx, removed)
	}, nil
}

// mayMakeWorkloads is false only if the tenant surely has nothing for the
// component to reconcile.
func (a *adapter) mayMakeWorkloads(ctx context.Context, kube metadata.Interface, tenant string) bool {
	ctx, cancel := context.WithTimeout(ctx, linger)
	defer cancel()
	return slices.ContainsFunc(a.Reconciles, func(resource schema.GroupVersionResource) bool {
		// These make none without their Function, and Fission 1.27 has no such kinds to list.
		if resource == fission.FunctionAliases || resource == fission.FunctionVersions {
			return false
		}
		list, err := kube.Resource(resource).Namespace(tenant).List(ctx, metav1.ListOptions{Limit: 1})
		return err != nil || len(list.Items) > 0
	})
}
