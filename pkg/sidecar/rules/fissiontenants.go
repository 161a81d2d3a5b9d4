package rules

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// A component takes its namespaces from FissionTenants, and ignores events in any
// other. So the sidecar makes one up for each tenant, and hides the real ones.

const tenantKind = "FissionTenant"

type fissionTenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Namespace string `json:"namespace"`
	} `json:"spec"`
}

type fissionTenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []fissionTenant `json:"items"`
}

func (e event) object() fissionTenant {
	object := fissionTenant{TypeMeta: metav1.TypeMeta{APIVersion: fission.FissionTenants.GroupVersion().String(), Kind: tenantKind}}
	object.ResourceVersion = strconv.FormatUint(e.version, 10)
	if e.eventType == watch.Bookmark { // Only a streaming list heeds the annotation.
		object.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		return object
	}
	object.Name, object.UID, object.Generation = e.name, types.UID("nsregistry-"+e.name), 1
	object.Spec.Namespace = e.name
	return object
}

func (a *adapter) serveFissionTenants(req *http.Request, c apiresource.Collection) (*http.Response, error) {
	return a.proxy.Follow(req, c, func() (*http.Response, error) {
		if c.StartsInformer() {
			a.tenants.noteStart()
		}
		if c.Watch {
			return a.watchFissionTenants(req.Context(), c)
		}
		events, version := a.tenants.list()
		list := fissionTenantList{
			TypeMeta: metav1.TypeMeta{APIVersion: fission.FissionTenants.GroupVersion().String(), Kind: tenantKind + "List"},
			ListMeta: metav1.ListMeta{ResourceVersion: strconv.FormatUint(version, 10)},
			Items:    make([]fissionTenant, len(events)),
		}
		for i, e := range events {
			list.Items[i] = e.object()
		}
		return proxy.Respond(http.StatusOK, list)
	})
}

func (a *adapter) watchFissionTenants(ctx context.Context, c apiresource.Collection) (*http.Response, error) {
	expired := apierrors.NewResourceExpired("nsregistry sidecar: too old a version of the FissionTenants: list again")
	var from uint64
	if !c.StreamsList && !c.FromStart() {
		var err error
		if from, err = strconv.ParseUint(c.ResourceVersion, 10, 64); err != nil {
			return nil, expired
		}
	}
	w, events, version := a.tenants.watch(from)
	if w == nil {
		return nil, expired
	}
	bookmark := event{eventType: watch.Bookmark, version: version}
	if c.StreamsList {
		events = append(events, bookmark) // It ends the list.
	}
	// An informer lists again if a watch ends within a second and without an event.
	if c.Bookmarks {
		events = append(events, bookmark)
	}
	body, out := io.Pipe()
	go func() {
		defer a.tenants.unwatch(w)
		defer out.Close()
		for writeEvents(out, events) == nil {
			select {
			case <-w.wake:
				events = a.tenants.take(w)
			case <-ctx.Done():
				return
			}
		}
	}()
	return proxy.Stream(body), nil
}

func writeEvents(out io.Writer, events []event) error {
	type frame struct {
		Type   watch.EventType `json:"type"`
		Object fissionTenant   `json:"object"`
	}
	encoder := json.NewEncoder(out)
	for _, e := range events {
		if err := encoder.Encode(frame{e.eventType, e.object()}); err != nil {
			return err
		}
	}
	return nil
}
