package deployed

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// annotationRotated is how an operator records that the master has changed. The
// API server keeps no time for a patch that only removes a field, as Helm 3's does.
const annotationRotated = "nsregistry.fission.io/rotated"

// Keys are the Secrets of Fission's internalAuth, by namespace.
type Keys struct {
	// Master is nil if Fission's namespace has none. Copies has the others of its name.
	Master          *corev1.Secret
	Copies, Derived map[string]*corev1.Secret
}

// ReadKeys reads no Secret of another name.
func ReadKeys(ctx context.Context, client kubernetes.Interface, fissionNamespace string) (Keys, error) {
	k := Keys{Copies: map[string]*corev1.Secret{}, Derived: map[string]*corev1.Secret{}}
	for name, into := range map[string]map[string]*corev1.Secret{fission.MasterSecret: k.Copies, fission.KeysSecret: k.Derived} {
		list, err := client.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
		})
		if err != nil {
			return Keys{}, fmt.Errorf("cannot list the Secrets named %s: %w", name, err)
		}
		for i, secret := range list.Items {
			into[secret.Namespace] = &list.Items[i]
		}
	}
	k.Master = k.Copies[fissionNamespace]
	delete(k.Copies, fissionNamespace)
	return k, nil
}

// Rotating reports whether the master has a second value.
func (k Keys) Rotating() bool { return k.Master != nil && fission.Rotating(k.Master.Data) }

// Outdated returns, sorted, the namespaces whose keys do not come from the master as it is now.
func (k Keys) Outdated() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.Derived)), func(namespace string) bool {
		return k.Master == nil || fission.DerivedFrom(k.Master.Data, namespace, k.Derived[namespace].Data)
	})
}

// Stale returns the pods that were created before their keys last changed. A pod reads them only at its start.
func (k Keys) Stale(w Workloads) []corev1.Pod {
	return w.podsWhere(func(pod corev1.Pod) bool {
		usesDerived := len(References(&pod.Spec, fission.KeysSecret)) > 0
		if k.Master == nil || !usesDerived && len(References(&pod.Spec, fission.MasterSecret)) == 0 {
			return false
		}
		return predates(pod, k.Master) || usesDerived && k.Derived[pod.Namespace] != nil && predates(pod, k.Derived[pod.Namespace])
	})
}

// predates compares two times of the API server's clock, so no node's clock matters.
func predates(pod corev1.Pod, secret *corev1.Secret) bool {
	changed := secret.CreationTimestamp.Time
	for _, entry := range secret.ManagedFields {
		if entry.Time == nil || entry.FieldsV1 == nil || !entry.Time.After(secret.CreationTimestamp.Time) {
			continue
		}
		if bytes.Contains(entry.FieldsV1.Raw, []byte(`"f:data"`)) || bytes.Contains(entry.FieldsV1.Raw, []byte(annotationRotated)) {
			// Both times are in whole seconds, so a pod of the same second may be the earlier one.
			if end := entry.Time.Add(time.Second); end.After(changed) {
				changed = end
			}
		}
	}
	return pod.CreationTimestamp.Time.Before(changed)
}

// References returns the references of a pod's variables to a Secret. They point into spec.
func References(spec *corev1.PodSpec, secret string) []*corev1.SecretKeySelector {
	var found []*corev1.SecretKeySelector
	for _, container := range spec.Containers {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil && from.SecretKeyRef.Name == secret {
				found = append(found, from.SecretKeyRef)
			}
		}
	}
	return found
}

// RequiresKeys reports whether the Deployment's pods cannot start without the derived keys.
func (d Deployment) RequiresKeys() bool {
	return slices.ContainsFunc(References(&d.Spec.Template.Spec, fission.KeysSecret), func(ref *corev1.SecretKeySelector) bool {
		return !ptr.Deref(ref.Optional, false)
	})
}

// Needed reports whether a namespace's pods need their derived keys even under a
// Fission that has no sidecar. With a copy of the master, they can do without.
func (k Keys) Needed(namespace string, functions Workloads) bool {
	return k.Master != nil && k.Copies[namespace] == nil ||
		slices.ContainsFunc(functions.Deployments, func(d Deployment) bool { return d.Namespace == namespace && d.RequiresKeys() })
}
