package provision

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// document is an object, or a part of one, as JSON decodes it.
type document = map[string]any

func toDocument(full body) document {
	all, err := runtime.DefaultUnstructuredConverter.ToUnstructured(full)
	if err != nil {
		panic(fmt.Sprintf("provision: a %T has no JSON form", full))
	}
	return all
}

// annotationFields holds a template without its values. It says which fields of
// the object are ours, also after the template has changed or gone.
const annotationFields = "nsregistry.fission.io/fields"

func fieldsOf(template document) string {
	var strip func(value any) any
	strip = func(value any) any {
		switch value := value.(type) {
		case document:
			keys := document{}
			for key, child := range value {
				if child != nil {
					keys[key] = strip(child)
				}
			}
			return keys
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = strip(item)
			}
			return items
		default:
			return 0
		}
	}
	fields := maps.Clone(template)
	metadata := child(template, "metadata")
	fields["apiVersion"], fields["kind"], fields["metadata"] = nil, nil, document{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	return string(toJSON(strip(fields)))
}

func child(parent document, key string) document {
	found, _ := parent[key].(document)
	return found
}

// ownedFields returns the part of an object that is ours, but for the labels and
// annotations that all our objects have. Comparing, patching and plan all work on this.
func ownedFields(kind *Kind, all document) document {
	metadata := child(all, "metadata")
	annotations := child(metadata, "annotations")
	var listed document
	if fields, ok := annotations[annotationFields].(string); ok {
		_ = json.Unmarshal([]byte(fields), &listed) // A damaged one lists nothing, and is repaired.
	}
	owned := document{}
	for field, value := range all {
		switch whole := slices.Contains(kind.fields, field); {
		case value == nil:
		// A template without data asks for a ConfigMap that others fill, as with a CA bundle.
		case kind == ConfigMap && listed != nil && len(child(listed, "data"))+len(child(listed, "binaryData")) == 0:
		case whole && listed == nil:
			owned[field] = value
		case whole || listed[field] != nil:
			owned[field] = kind.pick(value, listed[field], whole)
		}
	}

	ownedMetadata := document{}
	for _, field := range []string{"labels", "annotations"} {
		ownedMetadata[field] = kind.pick(child(metadata, field), child(listed, "metadata")[field], false)
	}
	for _, key := range []string{annotationFields, annotationPullSecrets, config.AnnotationKept} {
		if value, ok := annotations[key]; ok {
			child(ownedMetadata, "annotations")[key] = value
		}
	}
	owned["metadata"] = ownedMetadata
	if names, ok := annotations[annotationPullSecrets].(string); ok && kind == ServiceAccount {
		owned["imagePullSecrets"], _ = splitPullSecrets(all, names)
	}
	return owned
}

// pick returns what a template lists of a value, and any further items of its lists.
// Within a field that is wholly ours, it leaves out only what the API server defaulted.
func (k *Kind) pick(value, listed any, whole bool) any {
	switch value := value.(type) {
	case document:
		keys, _ := listed.(document)
		picked := document{}
		for key, child := range value {
			if whole := whole && !slices.Contains(k.defaulted, key); whole || keys[key] != nil {
				picked[key] = k.pick(child, keys[key], whole)
			}
		}
		return picked
	case []any:
		items, _ := listed.([]any)
		picked := slices.Clone(value)
		for i := range min(len(items), len(value)) {
			picked[i] = k.pick(value[i], items[i], whole)
		}
		return picked
	default:
		return value
	}
}

// A digest stands for the meaning of some fields, within this process. The
// seed is secret, so nobody can craft a change that goes unnoticed.
type digest uint64

var seed = maphash.MakeSeed()

// digests returns those of the fields that we own, and of the immutable ones.
func digests(kind *Kind, full body) (content, fixed digest) {
	annotations := full.GetAnnotations()
	binding, isBinding := full.(*rbacv1.RoleBinding)
	switch plain := annotations[annotationFields] == "" && annotations[annotationPullSecrets] == ""; {
	// Most objects are of these two kinds, and BenchmarkDigests shows what sparing them a document saves.
	case plain && isBinding:
		for _, subject := range binding.Subjects {
			content = digestOf([2]digest{content, digestOf([3]string{subject.Kind, subject.Namespace, subject.Name})})
		}
	case plain && kind == ServiceAccount:
	default:
		content, fixed = documentDigests(kind, toDocument(full))
	}
	if isBinding {
		fixed = digestOf([2]string{binding.RoleRef.Kind, binding.RoleRef.Name})
	}
	return content, fixed
}

func documentDigests(kind *Kind, all document) (content, fixed digest) {
	owned := ownedFields(kind, all)
	var immutable []any
	for _, path := range kind.immutable {
		value, _, _ := unstructured.NestedFieldNoCopy(all, strings.Split(path, ".")...) // Absent is nil.
		immutable = append(immutable, value)
	}
	if frozen, _ := all["immutable"].(bool); frozen && (kind == Secret || kind == ConfigMap) {
		immutable = append(immutable, owned)
	}
	return kind.digest(owned), kind.digest(immutable)
}

func digestOf[T comparable](value T) digest { return digest(maphash.Comparable(seed, value)) }

// digest hashes a value of a document. An empty list counts as no list.
func (k *Kind) digest(value any) (sum digest) {
	switch value := value.(type) {
	case nil:
	case document:
		sum = digestOf("{}")
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if child := k.digest(value[key]); child != 0 {
				sum = digestOf([3]digest{sum, digestOf(key), child})
			}
		}
	case []any:
		for _, item := range value {
			sum = digestOf([2]digest{sum, k.digest(item)})
		}
	case string:
		if k.quantities {
			value = canonicalAmount(value)
		}
		sum = digestOf(value)
	default:
		// A whole number may decode as either type, and prints the same.
		sum = digestOf([1]string{fmt.Sprint(value)})
	}
	return sum
}

// canonicalAmount spells equal quantities alike: 1Gi, 1024Mi and 1073741824.
func canonicalAmount(text string) string {
	amount, err := resource.ParseQuantity(text)
	if err != nil {
		return text
	} else if amount.IsZero() {
		return "0"
	}
	mantissa, exponent := amount.AsCanonicalBytes(nil)
	return fmt.Sprintf("%se%d", mantissa, exponent)
}
