package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// Fission takes each event of a FissionTenant for an onboarding, and reconciles all
// of the tenant's objects again. So a tenant is announced once, and again only if
// the component failed to take it on.
//
// That a FissionTenant was sent shows nothing. Each controller lists its kind in
// the tenant once it has taken it on, so those lists are what the ack waits for.

const (
	// stalledAfter counts from the component's last progress in any tenant, since it
	// takes them on one by one.
	stalledAfter = 20 * time.Second
	// objectsFirst is the time that a component gets to drop the events of a new tenant's
	// objects. One that it handles after the FissionTenant would be reconciled twice.
	objectsFirst = 100 * time.Millisecond
)

var errStalled = fmt.Errorf("it has taken on no tenant for %s; see its log, and check that it is Fission %s or later with %s=cluster",
	stalledAfter, fission.SidecarSince, envTenancyMode)

// offer returns once the component serves a tenant whose objects were delivered.
func (a *adapter) offer(ctx context.Context, name string) error {
	if _, announced := a.tenants.get(name); !announced && a.Restarts && a.hasObjects(name) {
		if err := sleep(ctx, objectsFirst); err != nil {
			return err
		}
	}
	if err := a.tenants.announce(name); err != nil {
		return err
	}
	if err := a.awaitListed(ctx, name); err != nil || a.Name != fission.Router {
		return err
	}
	return a.awaitRoutes(ctx, name)
}

func (a *adapter) hasObjects(name string) bool {
	return slices.ContainsFunc(a.Reconciles, func(resource schema.GroupVersionResource) bool {
		objects, _ := a.proxy.Cached(apiresource.Collection{Resource: resource, Namespace: name})
		return len(objects) > 0
	})
}

func (a *adapter) awaitListed(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for wait := stalledAfter; wait > 0; wait = stalledAfter - a.tenants.sinceProgress() {
			if sleep(ctx, wait) != nil {
				return
			}
		}
		cancel(errStalled)
	}()

	var failure error
	err := a.tenants.await(ctx, name, func(t *tenant) bool {
		failure = t.failure
		return failure != nil || a.tenants.takenOn(t)
	})
	if err != nil {
		return fmt.Errorf("%s has not listed in %s: %w", a.Name, name, err)
	}
	return failure
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
