package sweep

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

// podGraceSeconds replaces a function pod's own grace period, which it would sleep through.
const podGraceSeconds int64 = 2

// api makes the sweep's requests.
type api struct {
	kube  metadata.Interface
	slots *limit.Semaphore
}

func (a api) do(ctx context.Context, request func() error) error {
	release, err := a.slots.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	return request()
}

// list finds nothing of a kind that is not installed.
func (a api) list(ctx context.Context, resource schema.GroupVersionResource, namespace string) ([]metav1.PartialObjectMetadata, error) {
	var list *metav1.PartialObjectMetadataList
	err := a.do(ctx, func() (err error) {
		list, err = a.kube.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list %s in %s: %w", resource.GroupResource(), namespace, err)
	}
	return list.Items, nil
}

// replaced reports whether the tenant's namespace is gone or has a new UID. A
// component that may not read it relies on the registry, which asks for no sweep then.
func (a api) replaced(ctx context.Context, tenant client.Namespace) (bool, error) {
	var namespace *metav1.PartialObjectMetadata
	err := a.do(ctx, func() (err error) {
		namespace, err = a.kube.Resource(namespaces).Get(ctx, tenant.Name, metav1.GetOptions{})
		return err
	})
	switch {
	case apierrors.IsForbidden(err):
		return false, nil
	case apierrors.IsNotFound(err):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("get the namespace %s: %w", tenant.Name, err)
	}
	return string(namespace.UID) != tenant.UID, nil
}

// deleteAll deletes one kind after another, and the objects of a kind together. An
// error does not stop it, and it returns the first.
func (a api) deleteAll(ctx context.Context, leftovers []leftover) error {
	errs := make([]error, len(leftovers))
	var running sync.WaitGroup
	for i, l := range leftovers {
		if i > 0 && l.resource != leftovers[i-1].resource {
			running.Wait()
		}
		running.Go(func() { errs[i] = a.delete(ctx, l) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (a api) delete(ctx context.Context, l leftover) error {
	options := metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(l.object.UID)),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if l.resource == pods {
		options.GracePeriodSeconds = new(podGraceSeconds)
	}
	// Deleting again helps only to shorten a pod's grace period.
	if grace := l.object.DeletionGracePeriodSeconds; grace != nil && *grace <= podGraceSeconds {
		return nil
	}
	err := a.do(ctx, func() error {
		return a.kube.Resource(l.resource).Namespace(l.object.Namespace).Delete(ctx, l.object.Name, options)
	})
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return fmt.Errorf("delete %s: %w", l, err)
}
