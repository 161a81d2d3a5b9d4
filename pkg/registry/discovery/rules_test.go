package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func namespace(name string, set labels.Set) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "1", Labels: set}}
}

func TestProtectedNamespacesAreSelectedOnlyByTheStaticList(t *testing.T) {
	cfg, install := config.Default(), config.DefaultInstall()
	cfg.Static, install.Namespace = []string{"kube-public"}, "registry"
	rules := discovery.NewRules(cfg, install)
	for name, want := range map[string]bool{
		"team-a": true, "kube-public": true, "kube-system": false, "kube-node-lease": false, "fission": false, "registry": false,
	} {
		assert.Equal(t, want, rules.Classify(namespace(name, labels.Set{config.ManagedLabel: "true"})).Selected, name)
	}
}

func TestExplainGivesTheCommandThatFixesIt(t *testing.T) {
	for _, c := range []struct {
		selector string
		labels   labels.Set
		want     string
	}{
		{"m=true", nil, "m=true; run: kubectl label namespace a m=true"},
		{"m=true", labels.Set{"m": "True"}, `m=true (it has m="True"); run: kubectl label namespace a m=true --overwrite`},
		{"m=true", labels.Set{"M": "true"}, `m=true (it has M="true"); run: kubectl label namespace a m=true`},
		{"!off,team,tier in (x,y)", labels.Set{"off": "", "tier": "y"}, `!off,team,tier in (x,y) (it has off=""); run: kubectl label namespace a off- team=true`},
		{"size>3", nil, "size>3"},
	} {
		cfg := config.Default()
		var err error
		cfg.Selector, err = labels.Parse(c.selector)
		require.NoError(t, err)
		rules := discovery.NewRules(cfg, config.DefaultInstall())
		assert.Equal(t, `namespace "a" is not served: its labels do not match the selector `+c.want,
			rules.Explain(rules.Classify(namespace("a", c.labels))))
	}
}

func TestOnlyOurOwnIntactConditionIsMemory(t *testing.T) {
	rules := discovery.NewRules(config.Default(), config.DefaultInstall())
	reason := func(manager string, status corev1.ConditionStatus) lifecycle.ConditionReason {
		ns := namespace("a", nil)
		ns.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, Subresource: "status"}}
		ns.Status.Conditions = []corev1.NamespaceCondition{{Type: "FissionReady", Status: status, Reason: "Active"}}
		return rules.Classify(ns).Condition.Reason
	}
	assert.Equal(t, lifecycle.ReasonActive, reason("nsregistry", corev1.ConditionTrue))
	assert.Empty(t, reason("other-install", corev1.ConditionTrue))
	assert.EqualValues(t, "Edited", reason("nsregistry", corev1.ConditionFalse))
}
