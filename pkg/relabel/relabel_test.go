package relabel

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type solver func(labels.Selector, labels.Set, Change) (Change, error)

// example has either the change as kubectl writes it, or a part of the error.
type example struct{ selector, current, given, want, refusal string }

func check(t *testing.T, solve solver, examples []example) {
	t.Helper()
	for _, e := range examples {
		selector, err := labels.Parse(e.selector)
		require.NoError(t, err)
		current, err := labels.ConvertSelectorToLabelsMap(e.current)
		require.NoError(t, err)
		current[corev1.LabelMetadataName] = "team-a"
		given, err := Parse(strings.Fields(e.given))
		require.NoError(t, err)

		change, err := solve(selector, current, given)
		if e.refusal != "" {
			assert.ErrorContains(t, err, e.refusal, e)
		} else if assert.NoError(t, err, e) {
			assert.Equal(t, e.want, change.String(), e)
		}
	}
}

func TestSelect(t *testing.T) {
	check(t, Select, []example{
		{selector: "managed=true", want: "managed=true"},
		{selector: "managed=true", current: "managed=True", want: "managed=true"},
		{selector: "managed=true", current: "managed=true,tier=small", given: "tier=small gone-"},
		{selector: "tier in (small,large)", want: "tier=large"},
		{selector: "tier in (small,large)", given: "tier=small", want: "tier=small"},
		{selector: "tier in (small,large),tier!=large", want: "tier=small"},
		{selector: "team,!legacy,env notin (dev)", current: "legacy=1,env=dev", want: "team=true env- legacy-"},
		{selector: "level>3,level<7,level!=4", want: "level=5"},
		{selector: "level<1", want: "level=0"},
		{selector: "kubernetes.io/metadata.name in (team-a)"},
		{selector: "kubernetes.io/metadata.name!=team-a", refusal: "rules its name out"},
		{selector: "a=1,a=2", refusal: `no label can meet the selector's "a=1, a=2"`},
		{selector: "managed=true", given: "managed=false", refusal: "the given label managed does not meet"},
	})
}

func TestUnselect(t *testing.T) {
	check(t, Unselect, []example{
		{selector: "managed=true", current: "managed=true", want: "managed-"},
		{selector: "managed=true", current: "managed=false"},
		{selector: "env=prod,fission.io/managed=true", current: "env=prod,fission.io/managed=true", want: "fission.io/managed-"},
		{selector: "team,!legacy", current: "team=a", want: "team-"},
		{selector: "!excluded", want: "excluded=true"},
		{selector: "env notin (dev,test)", want: "env=dev"},
		{selector: "env=prod,team", current: "env=prod,team=a", refusal: "choose one with --label: env-, team-"},
		{selector: "env=prod,team", current: "env=prod,team=a", given: "env=retired", want: "env=retired"},
		{selector: "kubernetes.io/metadata.name=team-a", refusal: "change the registry's selector"},
	})
}

func TestParseNamesTheMistake(t *testing.T) {
	for args, refusal := range map[string]string{
		"tier":                          "neither KEY=VALUE nor KEY-",
		"a/b/c=1":                       "not a valid label",
		"tier=-":                        "not a valid label",
		"tier=a tier-":                  "given twice",
		"kubernetes.io/metadata.name=b": "set by Kubernetes",
	} {
		_, err := Parse(strings.Fields(args))
		assert.ErrorContains(t, err, refusal, args)
	}
}

func TestASelectorIsMetWheneverSomeLabelMeetsIt(t *testing.T) {
	requirements := []string{"k", "!k", "k=1", "k!=1", "k!=true", "k in (2,3)", "k notin (2,3,4)", "k>1", "k>3", "k<3", "k<6"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var chosen []string
		for range 1 + random.IntN(4) {
			chosen = append(chosen, requirements[random.IntN(len(requirements))])
		}
		selector, err := labels.Parse(strings.Join(chosen, ","))
		require.NoError(t, err)
		possible := selector.Matches(labels.Set{})
		for value := range strings.FieldsSeq("0 1 2 3 4 5 6 true other") {
			possible = possible || selector.Matches(labels.Set{"k": value})
		}

		current := labels.Set{"k": "3"}
		change, err := Select(selector, current, Change{})
		require.Equal(t, possible, err == nil, "%s: %v", selector, err)
		if !possible {
			continue
		}
		current = change.Apply(current)
		require.True(t, selector.Matches(current), selector)
		change, err = Unselect(selector, current, Change{})
		require.NoError(t, err, selector)
		require.False(t, selector.Matches(change.Apply(current)), selector)
	}
}
