package config

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// NamespaceMetadata is the labels or the annotations that a profile keeps on a
// tenant's Namespace. Its values may hold variables.
type NamespaceMetadata map[string]string

// Render returns the value of a key for one tenant. Its only error is a *MissingLabelError.
func (m NamespaceMetadata) Render(key, tenant string, tenantLabels map[string]string) (string, error) {
	return expand(nil, m[key], tenant, readFrom(tenantLabels, "the profile's value for "+key))
}

// checkNamespaceMetadata needs every profile, since a label that one sets could select another.
func (c Config) checkNamespaceMetadata(list *field.Path) error {
	read := c.labelsRead()
	for i, profile := range c.Profiles {
		at := list.Index(i)
		if err := profile.NamespaceAnnotations.check(at.Child("namespaceAnnotations"), func(*field.Path, string, string) error { return nil }); err != nil {
			return err
		}
		if err := profile.NamespaceLabels.check(at.Child("namespaceLabels"), func(at *field.Path, key, sample string) error {
			if read[key] {
				return invalid(at, "a selector or a variable reads this label, so the registry could change its own input; set it on the Namespace yourself")
			} else if len(validation.IsValidLabelValue(sample)) > 0 {
				return mismatch(at, "a label's value, of at most 63 letters, digits, dots, dashes and underscores", profile.NamespaceLabels[key])
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (m NamespaceMetadata) check(at *field.Path, checkMore func(at *field.Path, key, sample string) error) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		switch {
		case len(validation.IsQualifiedName(key)) > 0:
			return mismatch(at.Key(key), "a key such as example.com/team", key)
		case strings.HasPrefix(key, ownPrefix) || key == corev1.LabelMetadataName:
			return invalid(at.Key(key), "this key is reserved; choose another")
		}
		sample, err := expand(at.Key(key), m[key], "tenant", sampleLabel)
		if err == nil {
			err = checkMore(at.Key(key), key, sample)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// labelsRead returns the keys of a Namespace's labels that the config depends on.
func (c Config) labelsRead() map[string]bool {
	read := map[string]bool{}
	note := func(key string) (string, error) {
		read[key] = true
		return "", nil
	}
	selectors := []labels.Selector{c.Selector}
	for _, profile := range c.Profiles {
		selectors = append(selectors, profile.Selector)
		// A bad variable is reported with its place by the other checks.
		for _, template := range profile.Objects {
			_, _ = template.render("", nil, note)
		}
		for _, metadata := range []NamespaceMetadata{profile.NamespaceLabels, profile.NamespaceAnnotations} {
			for _, value := range metadata {
				_, _ = expand(nil, value, "", note)
			}
		}
	}
	for _, selector := range selectors {
		requirements, _ := selector.Requirements()
		for _, requirement := range requirements {
			read[requirement.Key()] = true
		}
	}
	return read
}
