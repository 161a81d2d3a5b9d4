package config

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Copy names an object in the registry's namespace that each tenant of a profile gets.
type Copy struct {
	Kind CopyKind `json:"kind"`
	Name string   `json:"name"`
	// ImagePullSecret adds the copy to the ServiceAccounts that the registry made.
	ImagePullSecret bool `json:"imagePullSecret"`
	// Position says where it is written, as in Template.
	Position string `json:"-"`
}

// CopyKind is a kind that can be copied.
type CopyKind string

// The values of CopyKind.
const (
	CopySecret    CopyKind = "Secret"
	CopyConfigMap CopyKind = "ConfigMap"
)

func (d *document) checkCopies(list *field.Path, copies []Copy) error {
	for i, c := range copies {
		at := list.Index(i)
		copies[i].Position = d.position(at.String())
		first := slices.IndexFunc(copies, func(o Copy) bool { return o.Kind == c.Kind && o.Name == c.Name })
		switch {
		case c.Kind != CopySecret && c.Kind != CopyConfigMap:
			return mismatch(at.Child("kind"), `"Secret" or "ConfigMap"`, string(c.Kind))
		case len(validation.IsDNS1123Subdomain(c.Name)) > 0:
			return mismatch(at.Child("name"), "the name of a "+string(c.Kind)+" in the registry's namespace", c.Name)
		case c.ImagePullSecret && c.Kind != CopySecret:
			return invalid(at.Child("imagePullSecret"), "only a Secret can pull images; remove this key")
		case first < i:
			return invalid(at.Child("name"), "%s is already copied on line %d; remove one of them", quote(c.Name), d.node(list.Index(first).String()).Line)
		}
	}
	return nil
}
