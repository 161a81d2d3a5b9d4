package guard_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// The cases say which values the baseline standard refuses. This has the API server confirm it.
func TestTheCasesAgreeWithKubernetesOwnPodSecurity(t *testing.T) {
	cluster.SkipIfShort(t)
	namespace := plane.Install(t, rig.Options{}).Unlabelled("baseline", rig.Labels{"pod-security.kubernetes.io/enforce": "baseline"})
	server, err := plane.Client.Discovery().ServerVersion()
	require.NoError(t, err)
	current := version.MustParseGeneric(server.GitVersion).AtLeast(version.MajorMinor(1, 34))

	check := func(below string, c fieldCase) {
		// Older standards allow a probe's host, and an older API server drops procMount.
		if c.beyondBaseline || !current && (strings.HasSuffix(c.path, ".host") || strings.HasSuffix(c.path, "procMount")) {
			return
		}
		for _, value := range append([]string{c.bad}, c.good...) {
			pod := validPod(t, at(below+c.path, value))
			_, err := plane.Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if value == c.bad {
				assert.ErrorContains(t, err, "violates PodSecurity", c.path)
			} else {
				assert.NoError(t, err, c.path)
			}
		}
	}
	for _, c := range podCases {
		check("", c)
	}
	for _, c := range containerCases {
		check("containers[].", c)
	}
}

// validPod adds what Kubernetes demands beside the one field of a case.
func validPod(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	require.NoError(t, yaml.Unmarshal([]byte(spec), &pod.Spec))
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{Name: "only"}}
	}
	if strings.Contains(spec, "Unmasked") {
		pod.Spec.HostUsers = new(false)
	}
	if strings.Contains(spec, "hostProcess: true") {
		pod.Spec.HostNetwork, pod.Spec.Containers = true, pod.Spec.Containers[len(pod.Spec.Containers)-1:]
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		container.Image = "none"
		for j := range container.Ports {
			container.Ports[j].ContainerPort = int32(80 + j)
		}
		// Each probe and hook needs a port.
		encoded, err := json.Marshal(container)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(string(encoded), `"port":0`, `"port":80`)), container))
	}
	return pod
}
