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
	// As is its name in the tenant. Load fills in Name if the file gives none.
	As string `json:"as"`
	// Keys are the ones to copy, or nil for all.
	Keys []string `json:"keys"`
	// ImagePullSecret adds the copy to the ServiceAccounts that functions and builds run as.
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
	for i := range copies {
		c, at, nameAt := &copies[i], list.Index(i), list.Index(i).Child("as")
		if c.Position = d.position(at.String()); c.As == "" {
			c.As, nameAt = c.Name, at.Child("name")
		}
		first := slices.IndexFunc(copies, func(o Copy) bool { return o.Kind == c.Kind && o.As == c.As })
		badKey := slices.IndexFunc(c.Keys, func(key string) bool { return len(validation.IsConfigMapKey(key)) > 0 })
		switch {
		case c.Kind != CopySecret && c.Kind != CopyConfigMap:
			return mismatch(at.Child("kind"), `"Secret" or "ConfigMap"`, string(c.Kind))
		case len(validation.IsDNS1123Subdomain(c.Name)) > 0:
			return mismatch(at.Child("name"), "the name of a "+string(c.Kind)+" in the registry's namespace", c.Name)
		case len(validation.IsDNS1123Subdomain(c.As)) > 0:
			return mismatch(nameAt, "a name for the "+string(c.Kind)+" in each tenant", c.As)
		case c.Keys != nil && len(c.Keys) == 0:
			return invalid(at.Child("keys"), "is empty; list the keys to copy, or remove it to copy all")
		case badKey >= 0:
			return mismatch(at.Child("keys").Index(badKey), "a key of the "+string(c.Kind)+", such as ca.crt", c.Keys[badKey])
		case c.ImagePullSecret && c.Kind != CopySecret:
			return invalid(at.Child("imagePullSecret"), "only a Secret can pull images; remove this key")
		case first < i:
			return invalid(nameAt, "%s is already copied on line %d; remove one of them", quote(c.As), d.node(list.Index(first).String()).Line)
		}
	}
	return nil
}
