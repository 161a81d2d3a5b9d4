package scope

import (
	"context"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// discover answers 404 itself for an unknown resource.
func (u *upstream) discover(ctx context.Context, gvr schema.GroupVersionResource) (metav1.APIResource, error) {
	resource, found, err := u.resources.Find(gvr, func(path string) (list []byte, err error) {
		err = retry(ctx, transient, func() error {
			return u.get(ctx, request{path: path, accept: jsonType}, func(body io.Reader) (err error) {
				list, err = io.ReadAll(body)
				return err
			})
		})
		return list, err
	})
	if err == nil && !found {
		err = refusal(http.StatusNotFound, metav1.StatusReasonNotFound,
			"the API server has no resource %q in %s: is its CRD installed?", gvr.Resource, gvr.GroupVersion())
	}
	return resource, err
}
