package rules

import (
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// A call from the router makes the executor create or adopt a function's workloads,
// whether or not it knows the tenant. If it does not, it writes them without that
// tenant's keys. So the read that it begins with is refused: that of the Function, or
// of the pool's Deployment. It deletes nothing when one of these fails.
//
// After 1.27, the executor ignores the deletion of an Environment that it can still read.
// It would remember a suspended tenant's pool, and not make it again when the tenant returns.

func (a *adapter) checkGet(req *http.Request) error {
	p, ok := apiresource.ParsePath(req.URL.Path, "")
	if !ok || a.Name != fission.Executor || req.Method != http.MethodGet {
		return nil
	}
	t, announced := a.tenants.get(p.Namespace)
	switch {
	case p.Resource == fission.Functions && (!announced || t.leaving != nil):
	case p.Resource == fission.Environments && !a.proxy.Given(p.Namespace):
	// A namespace that only runs another tenant's pods has no objects, and is never announced.
	case p.Resource == fission.Deployments && strings.HasPrefix(p.Name, fission.PoolManager+"-") && !announced && a.hasObjects(p.Namespace):
	default:
		return nil
	}
	return apierrors.NewServiceUnavailable("nsregistry sidecar: the executor does not serve the namespace " + p.Namespace)
}
