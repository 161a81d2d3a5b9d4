// Package injection_test tests the webhook, its part of the chart and `nsregistry
// inject` against a real API server. test/node runs the pods that they make.
package injection_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	sidecarValues = `
fission: {version: "1.27", internalAuth: {enabled: false}}
injection: {enabled: true, resources: {limits: {memory: 1Gi}}}
image: {repository: example.com/nsregistry, tag: v9}
imagePullSecrets: [{name: pull}]
components: {timer: {enabled: true, serviceAccount: clock}}
`
	// restrictedPod passes the strictest Pod Security level, and must still do so once injected.
	restrictedPod = `
apiVersion: v1
kind: Pod
metadata: {name: component}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 10001}
  containers:
    - name: component
      image: fission-bundle:v1
      env: [{name: FISSION_RESOURCE_NAMESPACES, value: default}, {name: FISSION_TENANCY_MODE, value: static}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
`
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// install is a release whose webhook the API server calls on loopback.
type install struct {
	*rig.Install
	t *testing.T
	// listen is the flag for the replica that is to get the calls.
	listen string
}

// newInstall replaces the webhook's Service by an address, since there is no pod network.
func newInstall(t *testing.T, plane *rig.Rig, values string) install {
	t.Helper()
	address, err := proc.FreeAddress()
	require.NoError(t, err)
	in := install{Install: plane.Install(t, rig.Options{Values: values, TLS: true, LeaderElect: true}), t: t, listen: "--webhook-listen=" + address}

	webhooks := plane.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	configuration, err := webhooks.Get(t.Context(), in.Name, metav1.GetOptions{})
	require.NoError(t, err)
	target := &configuration.Webhooks[0].ClientConfig
	target.URL, target.Service = new("https://"+address+*target.Service.Path), nil
	_, err = webhooks.Update(t.Context(), configuration, metav1.UpdateOptions{})
	require.NoError(t, err)
	in.Await("the webhook's new address", func() error {
		if _, err := in.create(in.FissionNamespace, podAs(t, "fission-router")); err == nil || !strings.Contains(err.Error(), address) {
			return errors.Join(errors.New("it is not in use"), err)
		}
		return nil
	})
	in.SetLabel(in.FissionNamespace, "pod-security.kubernetes.io/enforce", "restricted")
	return in
}

func podAs(t *testing.T, account string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(restrictedPod), &pod))
	pod.Spec.ServiceAccountName = account
	return &pod
}

func (in install) create(namespace string, pod *corev1.Pod) (*corev1.Pod, error) {
	if err := in.Cluster.EnsureAccount(in.t.Context(), cluster.Account{Namespace: namespace, Name: pod.Spec.ServiceAccountName}); err != nil {
		return nil, err
	}
	return in.Cluster.Client.CoreV1().Pods(namespace).Create(in.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

// admitted returns the pod's spec as it would be stored, without the random part of its token's volume name.
func (in install) admitted(namespace string, pod *corev1.Pod) (spec corev1.PodSpec) {
	in.t.Helper()
	var created *corev1.Pod
	in.Await("the pod to be admitted", func() (err error) {
		created, err = in.create(namespace, pod)
		return err
	})
	token := slices.IndexFunc(created.Spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, "kube-api-access-") })
	require.GreaterOrEqual(in.t, token, 0)
	encoded, err := json.Marshal(created.Spec)
	require.NoError(in.t, err)
	require.NoError(in.t, json.Unmarshal([]byte(strings.ReplaceAll(string(encoded), created.Spec.Volumes[token].Name, "token")), &spec))
	slices.SortFunc(spec.Volumes, func(a, b corev1.Volume) int { return strings.Compare(a.Name, b.Name) })
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		slices.SortFunc(container.VolumeMounts, func(a, b corev1.VolumeMount) int { return strings.Compare(a.Name, b.Name) })
	}
	return spec
}

func modeOf(spec corev1.PodSpec) inject.Mode {
	mode, _ := inject.ModeOf(&spec)
	return mode
}

func newPlane(t *testing.T) *rig.Rig {
	t.Helper()
	cluster.SkipIfShort(t)
	return rig.New(t, cluster.Options{NoControllers: true, NoAudit: true, APIServerFlags: map[string]string{
		// envtest would turn off the admission that mounts a pod's token.
		"disable-admission-plugins": "Priority",
		// Without this, the API server would dial the Service's made-up address until newInstall replaces it.
		"enable-aggregator-routing": "true",
	}})
}

func TestWebhook(t *testing.T) {
	plane := newPlane(t)

	t.Run("while it is down, only components wait", func(t *testing.T) {
		in := newInstall(t, plane, sidecarValues)
		for _, account := range []string{"fission-executor", "fission-storagesvc", "clock"} {
			in.Await("a refusal of "+account, func() error {
				if _, err := in.create(in.FissionNamespace, podAs(t, account)); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
					return errors.Join(errors.New("there was none by the webhook"), err)
				}
				return nil
			})
		}
		for _, account := range []string{in.Name, "default", "fission-webhook", "fission-timer", "fission-keda"} {
			assert.Empty(t, modeOf(in.admitted(in.FissionNamespace, podAs(t, account))), account)
		}
		assert.Empty(t, modeOf(in.admitted(in.Static, podAs(t, "fission-executor"))))
	})

	t.Run("a standby injects the sidecar", func(t *testing.T) {
		in := newInstall(t, plane, sidecarValues)
		leader := in.Serve("--webhook-listen=")
		require.Same(t, leader, in.AwaitLeader(leader, in.Serve(in.listen)))

		for account, component := range map[string]string{
			"fission-executor": "executor", "fission-router": "router", "fission-buildermgr": "buildermgr", "fission-storagesvc": "storagesvc", "clock": "timer",
		} {
			pod := in.admitted(in.FissionNamespace, podAs(t, account))
			require.Len(t, pod.InitContainers, 1, component)
			sidecar := pod.InitContainers[0]
			assert.Contains(t, sidecar.Args, "--component="+component)
			assert.Equal(t, component == "router" || component == "storagesvc", pod.Containers[0].Lifecycle != nil, "the preStop of %s", component)
			assert.Equal(t, "example.com/nsregistry:v9", sidecar.Image)
			assert.Equal(t, "1Gi", sidecar.Resources.Limits.Memory().String())
			assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, pod.ImagePullSecrets)
			for _, container := range []corev1.Container{sidecar, pod.Containers[0]} {
				assert.Contains(t, container.VolumeMounts, corev1.VolumeMount{Name: "token", MountPath: accountDir, ReadOnly: true})
			}
		}
		checkAgreesWithInject(t, in, "--image=example.com/nsregistry:v9", "--image-pull-secrets=pull", "--limits=memory=1Gi")

		unreadable := podAs(t, "fission-executor")
		unreadable.Spec.Containers[0].Env[0] = corev1.EnvVar{
			Name: "FISSION_RESOURCE_NAMESPACES", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
		}
		_, err := in.create(in.FissionNamespace, unreadable)
		assert.ErrorContains(t, err, "nsregistry cannot inject this pod: FISSION_RESOURCE_NAMESPACES has valueFrom")
	})

	t.Run("its start makes a refused ReplicaSet try again", func(t *testing.T) { checkRetriesRefused(t, newInstall(t, plane, sidecarValues)) })

	t.Run("it answers while the registry is not ready", func(t *testing.T) {
		in := newInstall(t, plane, sidecarValues)
		require.NoError(t, plane.Client.RbacV1().RoleBindings(in.Namespace).Delete(t.Context(), in.Name+"-leader-election", metav1.DeleteOptions{}))
		require.NoError(t, plane.AwaitRBAC(t.Context()))
		checkProbePassesWhileNotReady(t, in)
		assert.Equal(t, inject.Sidecar, modeOf(in.admitted(in.FissionNamespace, podAs(t, "fission-router"))))
	})

	t.Run("embedded", func(t *testing.T) {
		in := newInstall(t, plane, "injection: {enabled: true, mode: embedded}")
		in.Serve(in.listen)
		assert.Equal(t, inject.Sidecar, modeOf(in.admitted(in.FissionNamespace, podAs(t, "fission-storagesvc"))))
		assert.Equal(t, inject.Embedded, modeOf(in.admitted(in.FissionNamespace, podAs(t, "fission-router"))))
		checkAgreesWithInject(t, in, "--mode=embedded")
	})
}

// checkAgreesWithInject wants one pod from the webhook, from the command, and from both.
func checkAgreesWithInject(t *testing.T, in install, flags ...string) {
	t.Helper()
	original := podAs(t, "fission-executor")
	manifest, err := yaml.Marshal(original)
	require.NoError(t, err)
	result := runInject(t, string(manifest), append(flags, "--name="+in.Name, "--namespace="+in.Namespace, "--fission-namespace="+in.FissionNamespace)...)
	require.Zero(t, result.Code, result.Stderr)
	var offline corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(result.Stdout), &offline))

	want := in.admitted(in.FissionNamespace, original)
	assert.Equal(t, want, in.admitted(in.Static, &offline), "the command alone")
	assert.Equal(t, want, in.admitted(in.FissionNamespace, &offline), "the command, then the webhook")
}
