// Package relabel works out which labels to change so that a selector matches a
// namespace, or stops matching it.
//
// It is a part of the service, not an API: it may change in any release.
package relabel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Change is labels to set and labels to remove. No key is in both.
type Change struct {
	Set    map[string]string
	Remove []string
}

// Parse reads kubectl's KEY=VALUE and KEY-.
func Parse(args []string) (Change, error) {
	var change Change
	for _, arg := range args {
		key, value, isSet := strings.Cut(arg, "=")
		isRemove := false
		if !isSet {
			key, isRemove = strings.CutSuffix(arg, "-")
		}
		problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value))
		switch {
		case !isSet && !isRemove:
			return Change{}, fmt.Errorf("%q is neither KEY=VALUE nor KEY-", arg)
		case len(problems) > 0:
			return Change{}, fmt.Errorf("%q is not a valid label: %s", arg, problems[0])
		case key == corev1.LabelMetadataName:
			return Change{}, fmt.Errorf("%s is set by Kubernetes; leave it out", key)
		case change.touches(key):
			return Change{}, fmt.Errorf("%s is given twice", key)
		}
		change = change.with(key, label{value: value, present: isSet})
	}
	return change, nil
}

// Empty reports whether there is nothing to change.
func (c Change) Empty() bool { return len(c.Set)+len(c.Remove) == 0 }

// String is the change as arguments of kubectl label.
func (c Change) String() string {
	var args []string
	for _, key := range slices.Sorted(maps.Keys(c.Set)) {
		args = append(args, key+"="+c.Set[key])
	}
	for _, key := range slices.Sorted(slices.Values(c.Remove)) {
		args = append(args, key+"-")
	}
	return strings.Join(args, " ")
}

// Apply returns a changed copy of the labels.
func (c Change) Apply(current labels.Set) labels.Set {
	changed := labels.Merge(current, c.Set)
	for _, key := range c.Remove {
		delete(changed, key)
	}
	return changed
}

// Without leaves out what already holds for the labels.
func (c Change) Without(current labels.Set) Change {
	var rest Change
	for key, value := range c.Set {
		if !current.Has(key) || current[key] != value {
			rest = rest.with(key, label{value: value, present: true})
		}
	}
	for _, key := range c.Remove {
		if current.Has(key) {
			rest = rest.with(key, label{})
		}
	}
	return rest
}

// label is the state of one key.
type label struct {
	value   string
	present bool
}

func (c Change) touches(key string) bool {
	_, set := c.Set[key]
	return set || slices.Contains(c.Remove, key)
}

func (c Change) with(key string, to label) Change {
	if to.present {
		c.Set = labels.Merge(c.Set, labels.Set{key: to.value})
	} else {
		c.Remove = append(slices.Clone(c.Remove), key)
	}
	return c
}
