package move

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// forEach returns a step that changes each item, or nil if there is none. An item that has
// changed or gone meanwhile is skipped, since the next look at the cluster finds what is left.
func forEach[T fmt.Stringer](text string, items []T, change func(context.Context, T) error) *step {
	s := step{text: text, do: func(ctx context.Context) error {
		for _, item := range items {
			if err := change(ctx, item); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
				return fmt.Errorf("%s: %w", item, err)
			}
		}
		return nil
	}}
	for _, item := range items {
		s.on = append(s.on, item.String())
	}
	return s.pending()
}

// object is the metadata of an object of any kind.
type object struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (o object) String() string {
	if o.Namespace == "" {
		return o.resource.Resource + "/" + o.Name
	}
	return o.resource.Resource + "/" + o.Name + " in " + o.Namespace
}

// list returns the matching objects of all namespaces. A kind that is not installed has none.
func (m *Mover) list(ctx context.Context, matches func(object) bool, selector string, resources ...schema.GroupVersionResource) ([]object, error) {
	var found []object
	for _, resource := range resources {
		list, err := m.metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", resource.Resource, err)
		}
		for _, item := range list.Items {
			if o := (object{resource, item.ObjectMeta}); matches(o) {
				found = append(found, o)
			}
		}
	}
	return found, nil
}

// metadataPatch is a merge patch. A pointer to a nil list removes the list.
type metadataPatch struct {
	ResourceVersion string                   `json:"resourceVersion"`
	Labels          map[string]string        `json:"labels,omitempty"`
	Annotations     map[string]string        `json:"annotations,omitempty"`
	Finalizers      *[]string                `json:"finalizers,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// patch changes only the version that was listed.
func (m *Mover) patch(ctx context.Context, o object, patch metadataPatch) error {
	patch.ResourceVersion = o.ResourceVersion
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err == nil {
		_, err = m.metadata.Resource(o.resource).Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: remote.FieldManager})
	}
	return err
}

func (m *Mover) delete(ctx context.Context, o object) error {
	return m.metadata.Resource(o.resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &o.UID}})
}

// editTemplate changes a Deployment's pod template, which replaces its pods one by one.
func (m *Mover) editTemplate(edit func(*corev1.PodTemplateSpec)) func(context.Context, deployed.Deployment) error {
	return func(ctx context.Context, d deployed.Deployment) error {
		changed := d.DeepCopy()
		edit(&changed.Spec.Template)
		before, err := json.Marshal(d.Deployment)
		if err != nil {
			return err
		}
		after, err := json.Marshal(changed)
		if err != nil {
			return err
		}
		// A patch keeps the fields that this version of the client does not know.
		patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, changed)
		if err == nil {
			_, err = m.cluster.Client.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: remote.FieldManager})
		}
		return err
	}
}

// replace does what kubectl rollout restart does to the Deployments of the pods, unless they
// are rolling out already. It then waits until the pods are gone.
func (m *Mover) replace(what string, workloads deployed.Workloads, pods []corev1.Pod) *step {
	var due []deployed.Deployment
	for _, pod := range pods {
		if d, found := workloads.DeploymentOf(pod); found && !d.Updating() && !slices.Contains(due, d) {
			due = append(due, d)
		}
	}
	restart := forEach("Restart "+what, due, m.editTemplate(func(template *corev1.PodTemplateSpec) {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", time.Now().Format(time.RFC3339))
	}))
	return cmp.Or(restart, step{text: "Wait for the old pods to be replaced", on: deployed.QualifiedNames(pods)}.pending())
}
