package cleanup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/report"
)

const (
	requestsInFlight = 32
	// passes bounds how often objects that changed after being listed are tried again.
	passes = 5
)

// deleteAll removes the items that find returned, unless the registry still runs.
// It stops at the first failure; running it again goes on from there.
func (c *Cleaner) deleteAll(ctx context.Context, items []Item) error {
	if err := c.checkStopped(ctx, items); err != nil {
		return err
	}
	listed := map[types.UID]bool{}
	for _, item := range items {
		listed[item.uid] = true
	}
	for range passes {
		// The record goes in a pass of its own, once all that it leads to has gone.
		if slices.ContainsFunc(items, func(item Item) bool { return !item.record }) {
			items = slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.record })
		}
		if err := c.removeByKind(ctx, items); err != nil {
			return err
		}
		var err error
		if items, err = c.find(ctx); err != nil || len(items) == 0 {
			return err
		}
		// A registry without leader election has no Lease, and shows only by its work.
		if i := slices.IndexFunc(items, func(item Item) bool { return !listed[item.uid] }); i >= 0 {
			return fmt.Errorf("%w: it has just made the %s", errRunning, items[i])
		}
	}
	return fmt.Errorf("the %s keeps changing, so it was left: run cleanup again", items[0])
}

// removeByKind finishes one kind before it begins the next.
func (c *Cleaner) removeByKind(ctx context.Context, items []Item) error {
	for len(items) > 0 {
		end := slices.IndexFunc(items, func(item Item) bool { return item.Kind != items[0].Kind })
		if end < 0 {
			end = len(items)
		}
		requests, ctx := errgroup.WithContext(ctx)
		requests.SetLimit(requestsInFlight)
		for _, item := range items[:end] {
			requests.Go(func() error {
				if err := c.remove(ctx, item); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
					return fmt.Errorf("cannot remove the %s: %w", item, err)
				}
				return nil
			})
		}
		if err := requests.Wait(); err != nil {
			return err
		}
		items = items[end:]
	}
	return nil
}

// remove acts only on the version that was listed, since someone may have taken
// the object over by changing its labels. Any other version is a conflict.
func (c *Cleaner) remove(ctx context.Context, item Item) error {
	if item.Kind == KindCondition {
		return report.NewConditions(c.client, c.install).Write(ctx, item.Namespace, lifecycle.UID(item.uid), lifecycle.Condition{})
	}
	if item.keyOf != nil {
		_, err := c.metadata.Resource(namespaces).Patch(ctx, item.Namespace, types.MergePatchType, item.keyOf.KeyPatch(item.Name, nil), metav1.PatchOptions{})
		return err
	}
	objects := c.metadata.Resource(item.resource).Namespace(item.Namespace)
	var patch []byte
	switch {
	case item.PassTo != "":
		var err error
		patch, err = json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: item.version,
			Labels:          provision.Owner{Install: item.PassTo, Tenant: item.passToTenant}.Labels(),
		}})
		if err != nil {
			return err
		}
	case item.inForce:
		patch = provision.UnbindPatch(item.version)
	case item.Keep:
		patch = provision.KeepPatch(item.version)
	case item.Revert:
		account, err := c.client.CoreV1().ServiceAccounts(item.Namespace).Get(ctx, item.Name, metav1.GetOptions{})
		if err == nil {
			patch, err = provision.RevertPatch(account)
		}
		if err != nil {
			return err
		}
	default:
		return objects.Delete(ctx, item.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &item.uid, ResourceVersion: &item.version},
		})
	}
	_, err := objects.Patch(ctx, item.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: c.install.Name})
	return err
}
