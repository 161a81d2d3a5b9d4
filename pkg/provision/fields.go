package provision

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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

// ownedFields returns the part of an object that is ours, its metadata aside.
// Comparing and patching both work on this alone.
func ownedFields(kind *Kind, all document) document {
	owned := document{}
	for _, field := range kind.fields {
		if value := all[field]; value != nil {
			owned[field] = value
		}
	}
	return owned
}

// A digest stands for the meaning of some fields, within this process. The
// seed is secret, so nobody can craft a change that goes unnoticed.
type digest uint64

var seed = maphash.MakeSeed()

// digests returns those of the fields that we own, and of the immutable ones.
func digests(kind *Kind, full body) (content, fixed digest) {
	// Most objects are of these two kinds, and BenchmarkDigests shows what sparing them a document saves.
	if binding, ok := full.(*rbacv1.RoleBinding); ok {
		for _, subject := range binding.Subjects {
			subject.APIGroup = "" // It follows from the kind.
			content = digestOf(struct {
				digest
				rbacv1.Subject
			}{content, subject})
		}
		return content, digestOf([2]string{binding.RoleRef.Kind, binding.RoleRef.Name})
	} else if kind == ServiceAccount {
		return 0, 0
	}
	return documentDigests(kind, toDocument(full))
}

func documentDigests(kind *Kind, all document) (content, fixed digest) {
	var immutable []any
	for _, path := range kind.immutable {
		value, _, _ := unstructured.NestedFieldNoCopy(all, strings.Split(path, ".")...) // Absent is nil.
		immutable = append(immutable, value)
	}
	return kind.digest(ownedFields(kind, all)), kind.digest(immutable)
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
