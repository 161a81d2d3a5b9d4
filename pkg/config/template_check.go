package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// refusedKinds would turn the registry's token into a way to power, or belong to
// no namespace. An entry that starts with a dot is a whole group. Only a cluster
// knows the scope of a CRD.
var refusedKinds = map[string][]string{
	"would put its data in the config; list a source Secret under copies instead":    {"Secret"},
	"could grant any right; bind an existing ClusterRole with a RoleBinding instead": {"Role.rbac.authorization.k8s.io"},
	"runs pods, which could use any account of the tenant; deploy it with another tool": {
		"Pod", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch",
	},
	"is cluster-scoped, and a template makes one object in each tenant; create it once, outside the profile": {
		"Namespace", "Node", "PersistentVolume", "ComponentStatus", "ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
		"IngressClass.networking.k8s.io", "IPAddress.networking.k8s.io", "ServiceCIDR.networking.k8s.io",
		"DeviceClass.resource.k8s.io", "ResourceSlice.resource.k8s.io",
		".admissionregistration.k8s.io", ".apiextensions.k8s.io", ".apiregistration.k8s.io", ".authentication.k8s.io", ".authorization.k8s.io",
		".certificates.k8s.io", ".flowcontrol.apiserver.k8s.io", ".node.k8s.io", ".scheduling.k8s.io", ".storage.k8s.io",
	},
}

func (d *document) readTemplates(list *field.Path, count int) ([]Template, error) {
	var all []Template
	for i := range count {
		at := list.Index(i)
		t := Template{Position: d.position(at.String())}
		// The round trip leaves only the types that unstructured objects may hold.
		data, err := json.Marshal(d.typedAt(at))
		if err == nil {
			err = json.Unmarshal(data, &t.object.Object)
		}
		if err != nil {
			return nil, invalid(at, "cannot be written as JSON (%v); put the value in quotes", err)
		}
		t.Kind, t.Name = t.object.GroupVersionKind(), t.object.GetName()
		if err := t.check(at); err != nil {
			return nil, err
		}
		if first := slices.IndexFunc(all, func(o Template) bool { return o.Kind.GroupKind() == t.Kind.GroupKind() && o.Name == t.Name }); first >= 0 {
			return nil, invalid(at.Child("metadata", "name"), "%s %s is already made on line %d; rename or remove one of them",
				t.Kind.Kind, quote(t.Name), d.node(list.Index(first).String()).Line)
		}
		all = append(all, t)
	}
	return all, nil
}

func (t Template) check(at *field.Path) error {
	role, _, _ := unstructured.NestedString(t.object.Object, "roleRef", "name")
	switch {
	case t.Kind.Version == "" || t.Kind.Kind == "":
		return invalid(at, "needs an apiVersion and a kind, such as v1 and ConfigMap")
	case t.Name == "":
		return invalid(at.Child("metadata"), "has no name; add metadata.name")
	case strings.Contains(t.Kind.String()+role, "${"):
		return invalid(at, "apiVersion, kind and roleRef cannot hold a variable, since the registry's rights are derived from them; use a profile for each value")
	case t.object.Object["status"] != nil:
		return invalid(at.Child("status"), "belongs to the object's controller; remove it")
	}
	for why, kinds := range refusedKinds {
		if slices.Contains(kinds, t.Kind.GroupKind().String()) || slices.Contains(kinds, "."+t.Kind.Group) {
			return invalid(at.Child("kind"), "a %s %s", t.Kind.Kind, why)
		}
	}
	if err := t.checkMetadata(at.Child("metadata")); err != nil {
		return err
	}
	sample, err := t.render("tenant", at, sampleLabel)
	if err != nil {
		return err
	}
	return checkBuiltIn(at, t.Kind, sample)
}

func (t Template) checkMetadata(at *field.Path) error {
	metadata, _ := t.object.Object["metadata"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		switch key {
		case "name":
		case "labels", "annotations":
			if _, _, err := unstructured.NestedStringMap(metadata, key); err != nil && metadata[key] != nil {
				return invalid(at.Child(key), "must map keys to text; put numbers and booleans in quotes")
			}
		case "namespace":
			return invalid(at.Child(key), "a template is made in each tenant's own namespace; remove this key")
		default:
			return invalid(at.Child(key), "a template's metadata takes name, labels and annotations; remove this key")
		}
	}
	for _, ours := range []string{LabelManagedBy, LabelInstance, LabelTenant} {
		if _, given := t.object.GetLabels()[ours]; given {
			return invalid(at.Child("labels").Key(ours), "the registry sets this label to mark its objects; remove it")
		}
	}
	return t.checkAnnotations(at.Child("annotations"))
}

func (t Template) checkAnnotations(at *field.Path) error {
	annotations := t.object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch value := annotations[key]; {
		case !strings.HasPrefix(key, ownPrefix):
		case key != AnnotationPrune && key != AnnotationSync:
			return invalid(at.Key(key), "is not an annotation that a template can set; those are %s and %s", AnnotationPrune, AnnotationSync)
		case key == AnnotationPrune && value != "true" && value != "false":
			return invalid(at.Key(key), `must be "true" or "false", not %s`, quote(value))
		case key == AnnotationSync && value != SyncOnce:
			return invalid(at.Key(key), "must be %q, not %s; without the annotation, the object is kept in sync", SyncOnce, quote(value))
		case value != "true" && t.Kind.GroupKind().String() == "RoleBinding.rbac.authorization.k8s.io":
			return invalid(at.Key(key), "a RoleBinding is never kept, since access must end; remove this annotation")
		case key == AnnotationSync && annotations[AnnotationPrune] == "true":
			return invalid(at.Key(key), "an object that is created once may hold a tenant's changes, and is always kept; remove %s", AnnotationPrune)
		case key == AnnotationSync && t.IsDefaultAccount():
			return invalid(at.Key(key), "Kubernetes creates the account %s itself, so the template would never apply; remove this annotation", DefaultAccount)
		}
	}
	return nil
}

// checkBuiltIn refuses what the API server would refuse or drop for every tenant.
func checkBuiltIn(at *field.Path, kind schema.GroupVersionKind, sample *unstructured.Unstructured) error {
	typed, err := scheme.Scheme.New(kind)
	if err != nil {
		if kind.Group == "" {
			return invalid(at.Child("kind"), "%s has no kind %s; check the spelling and the apiVersion", quote(kind.Version), quote(kind.Kind))
		}
		return nil
	}
	data, _ := sample.MarshalJSON() // It came from JSON.
	unknown, err := strictjson.UnmarshalStrict(data, typed)
	if len(unknown) > 0 {
		if named, ok := unknown[0].(strictjson.FieldError); ok { //nolint:errorlint // The library does not wrap these.
			return invalid(at.Child(named.FieldPath()), "a %s has no such field; check its spelling and indentation", kind.Kind)
		}
	}
	if err != nil {
		return invalid(at, "is not a valid %s (%v); check that value, and put text in quotes", kind.Kind, err)
	}
	return nil
}
