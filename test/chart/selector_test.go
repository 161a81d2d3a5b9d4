package chart_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// selectorPolicy warns with a selector's index when a ConfigMap matches it.
// The further bindings are never applied: each only carries a selector as a LabelSelector.
const selectorPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ .Release.Name }}}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Name }}}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
  validations:
    {{- range $i, $selector := .Values.selectors }}
    - expression: {{ print "!" (include "nsregistry.selectorCEL" (dict "selector" $selector "labels" "object.metadata.labels")) | quote }}
      message: match {{ $i }}.
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ .Release.Name }}}
spec: {policyName: {{ .Release.Name }}, validationActions: [Warn]}
{{- range $i, $selector := .Values.selectors }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: selector-{{ $i }}}
spec: {matchResources: {objectSelector: {{ include "nsregistry.labelSelector" $selector }}}}
{{- end }}
`

type warnings struct{ strings.Builder }

func (w *warnings) HandleWarningHeader(_ int, _, text string) { w.WriteString(text) }

func TestSelectorHelpersAgreeWithKubernetes(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	selectors := []string{
		"", "a", "!a", "! a", "a=x", "a==x", " a = x ", "a!=x", "a=", "a!=", "a in (x,y)", "a in(x, 7)", "a notin (x,y)", "a in ()", "a in (x,)",
		"a>5", "a < 010", "in", "in in (in,x)", "example.com/b=x", "a in (x,y),example.com/b notin (y,7), !in", "a,a!=x,example.com/b>6",
	}
	namespace := createNamespace(t, "selectors", nil)
	list := `"` + strings.Join(selectors, `","`) + `"`
	objects := template(t, namespace, parentChart(t, selectorPolicy, chartDir), "--set="+plainSubchart, "--show-only=templates/all.yaml", "--set-json=selectors=["+list+"]")
	var inForce cluster.Objects
	for _, object := range objects {
		if object.GetName() == namespace {
			inForce = append(inForce, object)
		}
	}
	require.NoError(t, plane.Apply(t.Context(), "", inForce))
	require.NoError(t, plane.AwaitAdmission(t.Context()))

	var seen warnings
	config := rest.CopyConfig(plane.Config)
	config.WarningHandler = &seen
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(namespace)
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		set, values := labels.Set{"other": "x"}, []string{"", "x", "y", "in", "5", "7", "010"}
		for _, key := range []string{"a", "example.com/b", "in"} {
			if random.IntN(4) > 0 {
				set[key] = values[random.IntN(len(values))]
			}
		}
		seen.Reset()
		_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: set}}, metav1.CreateOptions{DryRun: dryRun})
		require.NoError(t, err)
		require.NotContains(t, seen.String(), "resulted in error")

		for i, text := range selectors {
			selector, err := labels.Parse(text)
			require.NoError(t, err)
			want := selector.Matches(set)
			assert.Equal(t, want, strings.Contains(seen.String(), fmt.Sprintf("match %d.", i)), "CEL of %q on %v", text, set)

			binding := get[admissionv1.ValidatingAdmissionPolicyBinding](t, objects, "ValidatingAdmissionPolicyBinding", fmt.Sprint("selector-", i))
			converted, err := metav1.LabelSelectorAsSelector(binding.Spec.MatchResources.ObjectSelector)
			require.NoError(t, err)
			if want || !strings.ContainsAny(text, "<>") {
				assert.Equal(t, want, converted.Matches(set), "LabelSelector of %q on %v", text, set)
			}
		}
	}
}
