package rules

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// The router keeps a trigger's Ingress or HTTPRoute in its own namespace, under the trigger's
// bare name. It overwrites whatever has that name, and deletes it for every trigger that asks
// for none. A request does not say which trigger it is for, so the object's labels and its
// own trigger decide whether the request may go on.

var routeProviders = map[schema.GroupVersionResource]fission.RouteProvider{
	fission.Ingresses: fission.IngressProvider, fission.HTTPRoutes: fission.GatewayProvider,
}

// checkRouteChange answers the router's update or deletion of what is not the trigger's own.
func (a *adapter) checkRouteChange(req *http.Request) error {
	p, _ := apiresource.ParsePath(req.URL.Path, "")
	provider, isRoute := routeProviders[p.Resource]
	if !isRoute || a.Name != fission.Router || p.Name == "" || req.Method != http.MethodPut && req.Method != http.MethodDelete {
		return nil
	}
	ctx, resource := req.Context(), p.Resource.GroupResource()
	var stored metav1.PartialObjectMetadata
	if err := a.proxy.Get(ctx, p, &stored); err != nil {
		return err
	}
	owner, isFissions := stored.Labels[fission.LabelTriggerNamespace], stored.Labels[fission.LabelTriggerName] == p.Name
	asking, err := a.triggersAskingFor(ctx, provider, p.Name)
	if err != nil {
		return err
	}
	own, inUse := asking[owner]
	switch {
	case req.Method == http.MethodDelete && isFissions && !inUse:
		return nil
	case req.Method == http.MethodDelete:
		// For the trigger that asks for none, there is none.
		return apierrors.NewNotFound(resource, p.Name)
	case isFissions && !inUse:
		// An update would keep the labels of a trigger that has gone. The router's retry creates it anew.
		if err := a.proxy.Delete(ctx, p, stored.UID); err != nil {
			return err
		}
		return apierrors.NewConflict(resource, p.Name, fmt.Errorf("nsregistry sidecar: it was left by a trigger in %s, and is now deleted", owner))
	case isFissions && (len(asking) == 1 || updateIsFor(req, own)):
		return nil
	default:
		return apierrors.NewForbidden(resource, p.Name, errNameTaken)
	}
}

var errNameTaken = errors.New("nsregistry sidecar: it belongs to the platform or to a trigger in another namespace; rename the trigger")

// triggersAskingFor returns, by tenant, what the triggers of one name ask of a provider.
func (a *adapter) triggersAskingFor(ctx context.Context, provider fission.RouteProvider, name string) (map[string]fission.Ingress, error) {
	items, err := a.proxy.Items(ctx, apiresource.Collection{
		Resource: fission.HTTPTriggers, FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
	})
	if err != nil {
		return nil, err
	}
	asking := map[string]fission.Ingress{}
	for _, item := range items {
		var trigger fission.HTTPTrigger
		if err := json.Unmarshal(item, &trigger); err != nil {
			return nil, fmt.Errorf("decode an HTTPTrigger: %w", err)
		}
		if in := trigger.Ingress(); in.Provider == provider && a.proxy.Given(trigger.Namespace) {
			asking[trigger.Namespace] = in
		}
	}
	return asking, nil
}

// updateIsFor reports whether an update has a trigger's path and hosts, which no other tenant's has.
func updateIsFor(req *http.Request, want fission.Ingress) bool {
	body, err := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil {
		return false
	}
	named := func(hosts []string) []string {
		return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == "" || host == "*" })
	}
	if want.Provider == fission.GatewayProvider {
		var route struct {
			Spec struct {
				Hostnames []string
				Rules     []struct {
					Matches []struct{ Path struct{ Value string } }
				}
			}
		}
		spec := &route.Spec
		return json.Unmarshal(body, &route) == nil && len(spec.Rules) == 1 && len(spec.Rules[0].Matches) == 1 &&
			spec.Rules[0].Matches[0].Path.Value == want.Path && slices.Equal(spec.Hostnames, named(want.Hosts))
	}
	var ingress networkingv1.Ingress
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &ingress); err != nil || len(ingress.Spec.Rules) != 1 {
		return false
	}
	rule := ingress.Spec.Rules[0]
	return rule.HTTP != nil && len(rule.HTTP.Paths) == 1 && rule.HTTP.Paths[0].Path == want.Path &&
		slices.Equal(named([]string{rule.Host}), named(want.Hosts[:1]))
}
