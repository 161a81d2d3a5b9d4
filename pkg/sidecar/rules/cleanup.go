package rules

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// After adopting, the executor lists its workloads and deletes each that still bears
// another instance's ID. It does so even if the adoption failed, so one failed request
// would cost a tenant its Deployments. It spares a workload without an ID, and adopts
// without reading it. So in these lists only an orphan keeps its ID.

var cleanedUp = fission.Resources{fission.Autoscalers, fission.Deployments, fission.Pods, fission.Services}

func (a *adapter) listWorkloads(ctx context.Context, c apiresource.Collection) (*http.Response, error) {
	if a.proxy.Hides(c.Namespace) { // The executor sees no Function or Environment there either.
		return a.proxy.RespondList(ctx, c, "")
	}
	items, err := a.proxy.Items(ctx, c)
	if err != nil {
		return nil, err
	}
	known := owners{adapter: a, byNamespace: map[apiresource.Collection]map[types.UID]string{}}
	for i, item := range items {
		var w workload
		if err = json.Unmarshal(item, &w); err == nil && !known.isOrphan(w) {
			items[i], err = withoutInstanceID(item, w.Metadata)
		}
		if err != nil {
			return nil, fmt.Errorf("decode one of the %s in %s: %w", c.Resource.GroupResource(), c.Namespace, err)
		}
	}
	return a.proxy.RespondList(ctx, c, "", items...)
}

type workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		ContainerStatuses []corev1.ContainerStatus `json:"containerStatuses"`
	} `json:"status"`
}

func withoutInstanceID(item json.RawMessage, metadata metav1.ObjectMeta) (json.RawMessage, error) {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(item, &fields)
	if err != nil {
		return nil, err
	}
	delete(metadata.Annotations, fission.InstanceID)
	delete(metadata.Labels, fission.InstanceID)
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// owners looks up Functions and Environments for the length of one list.
type owners struct {
	adapter *adapter
	// byNamespace has the executor type of each owner, or nil where the owners are not known.
	byNamespace map[apiresource.Collection]map[types.UID]string
}

// isOrphan is true only of a workload that surely serves nobody.
func (o owners) isOrphan(w workload) bool {
	labels := w.Metadata.Labels
	// A specialized pod has left its ReplicaSet, and the executor adopts only a ready one.
	unready := slices.ContainsFunc(w.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !s.Ready })
	if labels[fission.LabelManaged] == "false" && unready {
		return true
	}
	if uid, ok := labels[fission.LabelFunctionUID]; ok {
		known := o.in(fission.Functions, labels[fission.LabelFunctionNamespace])
		return known != nil && known[types.UID(uid)] != labels[fission.LabelExecutorType]
	}
	known := o.in(fission.Environments, labels[fission.LabelEnvironmentNamespace])
	return known != nil && known[types.UID(labels[fission.LabelEnvironmentUID])] == ""
}

func (o owners) in(resource schema.GroupVersionResource, namespace string) map[types.UID]string {
	c := apiresource.Collection{Resource: resource, Namespace: namespace}
	known, done := o.byNamespace[c]
	if !done {
		if items, ok := o.adapter.proxy.Cached(c); ok {
			known = executorTypes(items)
		}
		o.byNamespace[c] = known
	}
	return known
}

// executorTypes returns nil if an owner cannot be decoded. An Environment owns pools.
func executorTypes(items []json.RawMessage) map[types.UID]string {
	byUID := make(map[types.UID]string, len(items))
	for _, item := range items {
		var owner struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     struct {
				InvokeStrategy struct{ ExecutionStrategy struct{ ExecutorType string } }
			} `json:"spec"`
		}
		if json.Unmarshal(item, &owner) != nil {
			return nil
		}
		byUID[owner.Metadata.UID] = cmp.Or(owner.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType, fission.PoolManager)
	}
	return byUID
}
