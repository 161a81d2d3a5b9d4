package chart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func renderDefaults(t *testing.T, version fission.Version, values ...string) cluster.Objects {
	t.Helper()
	objects, err := cluster.Render(t.Context(), cluster.Chart{Defaults: true, Values: append(values, fmt.Sprintf("fission: {version: %q}", version))})
	require.NoError(t, err)
	return objects
}

func TestTheVersionAloneGivesASafeInstall(t *testing.T) {
	t.Parallel()
	_, err := cluster.Render(t.Context(), cluster.Chart{Defaults: true})
	assert.ErrorContains(t, err, "say which Fission you run")

	for version, mode := range map[fission.Version]inject.Mode{fission.Oldest: inject.Embedded, fission.Newest: inject.Sidecar, fission.Next: inject.Sidecar} {
		objects := renderDefaults(t, version, "storagesvc: {enabled: false}")
		assert.Contains(t, podOf(t, objects).Spec.Containers[0].Args, "--inject-mode="+string(mode))
		injected := get[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration", "").Webhooks[0].MatchConditions[0].Expression
		for _, component := range []string{"storagesvc", "kubewatcher", "timer"} {
			assert.Contains(t, injected, fission.Account(component), version)
		}
		assert.Len(t, loadConfig(t, objects).ProfileFor("team-a", nil).NetworkPolicies, 2)
	}
}

func TestFluxSubstitutesNothingInWhatTheChartRenders(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	withVariables := 0
	for _, object := range renderDefaults(t, fission.Next, everyComponent, everyMonitor, everyFeature) {
		if strings.Contains(fmt.Sprint(object.Object), "${") {
			withVariables++
			assert.Equal(t, "disabled", object.GetAnnotations()["kustomize.toolkit.fluxcd.io/substitute"], "%s %s", object.GetKind(), object.GetName())
		}
	}
	assert.NotZero(t, withVariables)
}

func TestAStoragesvcThatWouldDeleteArchivesRaisesAnEventAndAnAlert(t *testing.T) {
	t.Parallel()
	in, registry, _ := serve(t, "")
	require.NoError(t, plane.EnsureAccount(t.Context(), in.ComponentAccount(fission.StorageService)))
	pods := plane.Client.CoreV1().Pods(in.FissionNamespace)
	for name, change := range map[string]func(*corev1.Pod){
		"stock": func(*corev1.Pod) {},
		"not-pruning": func(p *corev1.Pod) {
			p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PRUNE_ENABLED", Value: "false"}}
		},
		"own-build": func(p *corev1.Pod) { p.Annotations = map[string]string{inject.AnnotationListsAllPackages: "true"} },
		"injected": func(p *corev1.Pod) {
			p.Spec.InitContainers = []corev1.Container{{Name: "nsregistry", Image: "none"}}
			p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "KUBECONFIG", Value: "/kubeconfig"}}
		},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pod.Spec = corev1.PodSpec{ServiceAccountName: fission.Account(fission.StorageService), Containers: []corev1.Container{{Name: "storagesvc", Image: "none"}}}
		change(pod)
		_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	awaitUnsafe := func(want float64) {
		await(t, fmt.Sprint(want, " unsafe pods"), func() bool {
			metrics, err := registry.Scrape()
			return err == nil && metrics.Sum("nsregistry_unsafe_storagesvc_pods") == want
		})
	}

	awaitUnsafe(1)
	await(t, "the Event", func() bool {
		events, err := plane.Client.CoreV1().Events(in.FissionNamespace).List(t.Context(), metav1.ListOptions{})
		return err == nil && slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Reason == "ArchivesAtRisk" && e.InvolvedObject.Name == "stock" })
	})
	require.NoError(t, pods.Delete(t.Context(), "stock", metav1.DeleteOptions{}))
	awaitUnsafe(0)
}
