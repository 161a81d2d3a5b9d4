package fission

import (
	"net/http"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// storagesvc deletes each archive that no Package in its static namespaces names.
// So it gets every Package in the cluster, those of removed tenants too, whatever
// namespace it asks for. An error reaches it as an error, at which it prunes nothing.

type storageAdapter struct{ proxy.NoAdapter }

func (s storageAdapter) RoundTrip(req *http.Request) (*http.Response, error) {
	if c, ok := proxy.ParseCollection(req); ok && !c.Watch && c.Resource.Group == group && c.Resource.Resource == "packages" {
		req = c.InAllNamespaces(req)
	}
	return s.Forward(req)
}
