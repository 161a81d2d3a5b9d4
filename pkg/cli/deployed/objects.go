package deployed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// NamespacesWithObjects returns, sorted, the namespaces that have an object of one of Fission's kinds.
func NamespacesWithObjects(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	served, err := client.Discovery().ServerResourcesForGroupVersion(fission.API.String())
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot discover Fission's kinds: %w", err)
	}
	found := map[string]bool{}
	for _, kind := range fission.Kinds {
		// A list of a later version's kind would be forbidden to all but an administrator.
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.Resource.Resource }) {
			continue
		}
		for next, more := "", true; more; more = next != "" {
			// Only the metadata is read, since a Package may hold its archive.
			body, err := client.Discovery().RESTClient().Get().AbsPath("apis", fission.API.String(), kind.Resource.Resource).
				SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").
				Param("limit", "500").Param("continue", next).DoRaw(ctx)
			var page metav1.PartialObjectMetadataList
			if err == nil {
				err = json.Unmarshal(body, &page)
			}
			if err != nil {
				return nil, fmt.Errorf("cannot list %s: %w", kind.Resource.Resource, err)
			}
			for _, object := range page.Items {
				found[object.Namespace] = true
			}
			next = page.Continue
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}
