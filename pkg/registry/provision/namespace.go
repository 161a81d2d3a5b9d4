package provision

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Each label and annotation that a profile keeps on a Namespace counts as an object, named
// by its key. So it is added at once and removed after the grace, like anything else.
var (
	NamespaceLabel      = &Kind{apiVersion: "v1", name: "NamespaceLabel", plural: "namespaces", metadataField: "labels", group: "labels", deleteStep: 1}
	NamespaceAnnotation = &Kind{apiVersion: "v1", name: "NamespaceAnnotation", plural: "namespaces", metadataField: "annotations", group: "annotations", deleteStep: 1}
)

// OnNamespace reports whether the kind is NamespaceLabel or NamespaceAnnotation.
func (k *Kind) OnNamespace() bool { return k.metadataField != "" }

// FieldManager returns the name under which an install writes the kind. A profile's labels
// have their own, which tells them from those that EnsureNamespace creates a Namespace with.
func (k *Kind) FieldManager(install string) string {
	if k.OnNamespace() {
		return install + "/profile"
	}
	return install
}

// KeysSetBy returns the labels or annotations that an install has set on a Namespace, and nobody has changed since.
func (k *Kind) KeysSetBy(install string, namespace metav1.Object) []string {
	var keys []string
	for _, entry := range namespace.GetManagedFields() {
		var owned struct {
			Metadata map[string]map[string]json.RawMessage `json:"f:metadata"`
		}
		if entry.Manager != k.FieldManager(install) || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &owned) != nil {
			continue
		}
		for field := range owned.Metadata["f:"+k.metadataField] {
			if key, ok := strings.CutPrefix(field, "f:"); ok {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

// KeyPatch returns the merge patch that sets a label or annotation, or removes it if value is nil.
func (k *Kind) KeyPatch(key string, value *string) []byte {
	return toJSON(document{"metadata": document{k.metadataField: document{key: value}}})
}

func (k *Kind) valuesOn(namespace metav1.Object) map[string]string {
	if k == NamespaceLabel {
		return namespace.GetLabels()
	}
	return namespace.GetAnnotations()
}

func (k *Kind) valuesIn(profile *config.Profile) config.NamespaceMetadata {
	if k == NamespaceLabel {
		return profile.NamespaceLabels
	}
	return profile.NamespaceAnnotations
}

func keyObject(ref Ref, owner Owner, value string) *object {
	return &object{Ref: ref, Owner: owner, content: digestOf(value), details: noDetails, annotated: true}
}

// namespaceMetadata returns the labels and annotations that the profile gives the tenant's Namespace.
func (r rules) namespaceMetadata(tenant string, labels map[string]string, profile *config.Profile) []wanted {
	var all []wanted
	for _, kind := range []*Kind{NamespaceLabel, NamespaceAnnotation} {
		given := kind.valuesIn(profile)
		for _, key := range slices.Sorted(maps.Keys(given)) {
			ref := Ref{kind, tenant, key}
			switch value, err := given.Render(key, tenant, labels); {
			case err != nil:
				all = append(all, r.unavailable(tenant, ref, labelMissing(tenant, err)))
			case kind == NamespaceLabel && len(validation.IsValidLabelValue(value)) > 0:
				err = failure(lifecycle.CodeObjectInvalid, "correct the profile, or the labels that it uses", "the profile gives the label %s the value %q", key, value)
				all = append(all, r.unavailable(tenant, ref, err))
			default:
				// The value is in both maps, so that valuesOn finds it for either kind.
				one := map[string]string{key: value}
				all = append(all, wanted{object: keyObject(ref, r.owner(tenant), value), body: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: one, Annotations: one}}})
			}
		}
	}
	return all
}

// namespaceKeys is what is cached of a Namespace: the keys that are ours, or that a profile gives.
type namespaceKeys struct {
	name string
	objects
}

func (r rules) recognizeKeys(kind *Kind, namespace metav1.Object) *namespaceKeys {
	found, ours := &namespaceKeys{name: intern(namespace.GetName())}, kind.KeysSetBy(r.install.Name, namespace)
	version, _ := strconv.ParseUint(namespace.GetResourceVersion(), 10, 64)
	for key, value := range kind.valuesOn(namespace) {
		var owner Owner
		if slices.Contains(ours, key) {
			owner = r.owner(found.name)
		} else if !slices.ContainsFunc(r.config.Profiles, func(p config.Profile) bool { _, gives := kind.valuesIn(&p)[key]; return gives }) {
			continue
		}
		o := keyObject(Ref{kind, found.name, intern(key)}, owner, value)
		o.uid, o.version = namespace.GetUID(), version
		found.objects = append(found.objects, o)
	}
	return found
}

// observeKeys passes the change of a Namespace to the view, key by key.
func (p *Provisioner) observeKeys(before, after runtime.Object) {
	var now objects
	if keys, ok := after.(*namespaceKeys); ok {
		now = keys.objects
	}
	if was, ok := before.(*namespaceKeys); ok {
		for _, o := range was.objects {
			if now.find(o.Ref) == nil {
				p.view.observe(event{object: o, deleted: true})
			}
		}
	}
	for _, o := range now {
		p.view.observe(event{object: o})
	}
}

// writeKey names no resource version: a tenant's keys are written at once, and would conflict.
func (p *Provisioner) writeKey(ctx context.Context, change Change) (*object, error) {
	var value *string
	if change.Action != Delete {
		value = new(change.Kind.valuesOn(change.want.body)[change.Name])
	}
	return p.patch(ctx, change.Ref, types.MergePatchType, change.Kind.KeyPatch(change.Name, value))
}

// GetObjectMeta lets an informer key and store it.
func (n *namespaceKeys) GetObjectMeta() metav1.Object { return &metav1.ObjectMeta{Name: n.name} }

// GetObjectKind implements runtime.Object.
func (*namespaceKeys) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject need not copy what is never modified.
func (n *namespaceKeys) DeepCopyObject() runtime.Object { return n }
