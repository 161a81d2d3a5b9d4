package relabel

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Select completes the given change so that the selector matches. The current
// labels must include kubernetes.io/metadata.name.
func Select(selector labels.Selector, current labels.Set, given Change) (Change, error) {
	change, rules := given, rulesOf(selector)
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[key]
		if rule.matches(given.Apply(current)) {
			continue
		}
		to, found := rule.find(true)
		switch {
		case key == corev1.LabelMetadataName:
			return Change{}, fmt.Errorf("the selector rules its name out with %q", rule)
		case !found:
			return Change{}, fmt.Errorf("no label can meet the selector's %q", rule)
		case given.touches(key):
			return Change{}, fmt.Errorf("the given label %s does not meet the selector's %q", key, rule)
		}
		change = change.with(key, to)
	}
	return change.Without(current), nil
}

// Unselect completes the given change so that the selector no longer matches, by
// changing one label. If several would do, it takes only one of Fission's own,
// since the others may mean something to other tools.
func Unselect(selector labels.Selector, current labels.Set, given Change) (Change, error) {
	if !selector.Matches(given.Apply(current)) {
		return given.Without(current), nil
	}
	var all, fissions, removals []Change
	rules := rulesOf(selector)
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		to, found := rules[key].find(false)
		if !found || key == corev1.LabelMetadataName || given.touches(key) {
			continue
		}
		option := given.with(key, to).Without(current)
		all = append(all, option)
		if prefix, _, _ := strings.Cut(key, "/"); strings.HasSuffix("."+prefix, ".fission.io") {
			fissions = append(fissions, option)
		}
		if !to.present {
			removals = append(removals, option)
		}
	}
	for _, options := range [][]Change{fissions, removals, all} {
		if len(options) == 1 {
			return options[0], nil
		}
	}
	if len(all) == 0 {
		return Change{}, fmt.Errorf("no change of a label takes it out of the selector %q; change the registry's selector", selector)
	}
	choices := make([]string, len(all))
	for i, option := range all {
		choices[i] = option.String()
	}
	return Change{}, fmt.Errorf("several labels would take it out of the selector %q; choose one with --label: %s", selector, strings.Join(choices, ", "))
}

// rule is all of a selector's requirements on one key.
type rule labels.Requirements

func rulesOf(selector labels.Selector) map[string]rule {
	requirements, _ := selector.Requirements()
	rules := map[string]rule{}
	for _, requirement := range requirements {
		rules[requirement.Key()] = append(rules[requirement.Key()], requirement)
	}
	return rules
}

func (r rule) String() string { return labels.Requirements(r).String() }

func (r rule) matches(set labels.Set) bool {
	return !slices.ContainsFunc(r, func(requirement labels.Requirement) bool { return !requirement.Matches(set) })
}

// find returns the plainest state of the key that matches, or that does not.
func (r rule) find(match bool) (label, bool) {
	if r.matches(nil) == match {
		return label{}, true
	}
	for _, value := range r.candidates() {
		if r.matches(labels.Set{r[0].Key(): value}) == match {
			return label{value: value, present: true}, true
		}
	}
	return label{}, false
}

// candidates returns enough values that one matches, if any value does.
func (r rule) candidates() []string {
	var named []string
	var starts []int64
	for _, requirement := range r {
		values := requirement.Values().List()
		if operator := requirement.Operator(); operator == selection.GreaterThan || operator == selection.LessThan {
			// The selector's parser has checked the number.
			bound, _ := strconv.ParseInt(values[0], 10, 64)
			starts = append(starts, bound)
		} else {
			named = append(named, values...)
		}
	}
	candidates := append(slices.Clone(named), "true")
	// Each named value can rule out one number, so one more than those is enough.
	for _, start := range append(starts, 0) {
		for step := int64(1); step <= int64(len(named))+1; step++ {
			candidates = append(candidates, strconv.FormatInt(start+step, 10))
			if start >= step {
				candidates = append(candidates, strconv.FormatInt(start-step, 10))
			}
		}
	}
	return candidates
}
