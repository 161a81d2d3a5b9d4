package rules

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// The router listens only after its first list of EndpointSlices, and its liveness
// probe kills it if that takes long. So without the registry that list is empty,
// and the watch after it brings the slices later. It is not ready meanwhile,
// because its triggers do wait.

const (
	registryWait = 3 * time.Second
	emptyVersion = "nsregistry-empty"
)

func (a *adapter) serveEndpointSlices(req *http.Request, c apiresource.Collection) (*http.Response, error) {
	switch {
	case c.Watch && !c.StreamsList:
		if c.ResourceVersion == emptyVersion {
			req = req.Clone(req.Context())
			params := req.URL.Query()
			params.Del("resourceVersion")
			req.URL.RawQuery = params.Encode()
		}
	case c.FromStart(): // A later list must not empty a cache that is in use.
		ctx, cancel := context.WithTimeout(req.Context(), registryWait)
		defer cancel()
		if a.proxy.AwaitTenants(ctx) {
			break
		}
		if c.StreamsList { // At a 400, an informer lists instead.
			return nil, apierrors.NewBadRequest("nsregistry sidecar: the registry has yet to answer: list, then watch")
		}
		return a.proxy.RespondList(req.Context(), c, emptyVersion)
	}
	return a.proxy.RoundTrip(req)
}
