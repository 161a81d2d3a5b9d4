package rules

import (
	"net/http"
	"path"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// storagesvc deletes each archive that no Package in its static namespaces names.
// So it gets every Package in the cluster, those of removed tenants too, whatever
// namespace it asks for. An error reaches it as an error, at which it prunes nothing.

type storageAdapter struct{ proxy.NoAdapter }

func (s storageAdapter) RoundTrip(req *http.Request) (*http.Response, error) {
	if c, ok := apiresource.ParseCollection(req, ""); ok && !c.Watch && c.Resource == fission.Packages {
		req = req.Clone(req.Context())
		req.URL.Path, req.URL.RawPath = path.Join(apiresource.GroupPath(fission.API), fission.Packages.Resource), ""
	}
	return s.Forward(req)
}
