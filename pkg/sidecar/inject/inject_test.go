package inject_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
	"github.com/fission-nsregistry/nsregistry/server/auth"
)

const routerSpec = "{serviceAccountName: fission-router, containers: [{name: router}]}"

func parse(args ...string) (inject.Settings, error) {
	var flags inject.Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddTo(set, "", "nsregistry:v1")
	if err := set.Parse(args); err != nil {
		return inject.Settings{}, err
	}
	return flags.Settings(config.DefaultInstall())
}

// injected also checks that a second run changes nothing.
func injected(t *testing.T, manifest string, args ...string) string {
	t.Helper()
	settings, err := parse(args...)
	require.NoError(t, err)
	once, _, err := settings.Manifest([]byte(manifest))
	require.NoError(t, err)
	twice, _, err := settings.Manifest(once)
	require.NoError(t, err)
	require.Equal(t, string(once), string(twice))
	return string(once)
}

func podWith(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: " + spec + "}"
}

func decode[T any](t *testing.T, document string) (object T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(document), &object))
	return object
}

func envOf(container corev1.Container) (env []string) {
	for _, variable := range container.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env
}

func TestOnlyTheComponentsOfAManifestChange(t *testing.T) {
	manifest, err := os.ReadFile("testdata/manifest.yaml")
	require.NoError(t, err)
	before, after := strings.Split(string(manifest), "\n---\n"), strings.Split(injected(t, string(manifest)), "\n---\n")
	require.Len(t, after, 5)
	for _, untouched := range []int{0, 2, 4} {
		assert.Equal(t, before[untouched], after[untouched])
	}

	assert.True(t, strings.HasPrefix(after[1], "# Source: executor.yaml\n"))
	assert.Contains(t, after[1], "fieldOfALaterKubernetes: kept")
	assert.Contains(t, after[1], "progressDeadlineSeconds: 2147483647")
	executor := decode[appsv1.Deployment](t, after[1]).Spec.Template.Spec
	assert.Equal(t, []string{
		"FISSION_RESOURCE_NAMESPACES=default,legacy," + rules.AllTenants, "FISSION_TENANCY_MODE=cluster", "DEBUG_ENV=false",
		"KUBECONFIG=/var/run/nsregistry-sidecar/kubeconfig",
	}, envOf(executor.Containers[0]))
	sidecar := executor.InitContainers[0]
	assert.Equal(t, []string{"sidecar", "--component=executor", "--write-kubeconfig=/var/run/nsregistry-sidecar/kubeconfig"}, sidecar.Args)
	assert.Equal(t, corev1.ContainerRestartPolicyAlways, *sidecar.RestartPolicy)
	assert.Contains(t, envOf(sidecar), "NSREGISTRY_ADDRESS=nsregistry.fission.svc:9090")

	storagesvc := decode[appsv1.Deployment](t, after[3]).Spec.Template.Spec
	assert.Equal(t, []string{"KUBECONFIG=/var/run/nsregistry-sidecar/kubeconfig"}, envOf(storagesvc.Containers[0]))
	assert.Len(t, storagesvc.Volumes, 1, "it gets no token")
}

func TestEmbeddedModeAddsOnlyAddressCAAndToken(t *testing.T) {
	pod := decode[corev1.Pod](t, injected(t, podWith(routerSpec), "--mode=embedded", "--ca-kind=secret")).Spec
	assert.Empty(t, pod.InitContainers)
	assert.Equal(t, []string{
		"NSREGISTRY_ADDRESS=nsregistry.fission.svc:9090",
		"NSREGISTRY_CA_FILE=/var/run/nsregistry/ca.crt", "NSREGISTRY_TOKEN_FILE=/var/run/nsregistry/token",
	}, envOf(pod.Containers[0]))
	sources := pod.Volumes[0].Projected.Sources
	assert.Equal(t, auth.Audience, sources[0].ServiceAccountToken.Audience)
	assert.Equal(t, "nsregistry-ca", sources[1].Secret.Name)
	assert.Equal(t, []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}}, sources[1].Secret.Items)
	mode, _ := inject.ModeOf(&pod)
	assert.Equal(t, inject.Embedded, mode)

	storagesvc := podWith("{serviceAccountName: fission-storagesvc, containers: [{name: s}]}")
	assert.Equal(t, injected(t, storagesvc), injected(t, storagesvc, "--mode=embedded"), "its pruner needs the sidecar in both modes")
}

func TestEveryFormOfManifest(t *testing.T) {
	template := "{template: {spec: " + routerSpec + "}}"
	for name, manifest := range map[string]string{
		"DaemonSet":             "{apiVersion: apps/v1, kind: DaemonSet, spec: " + template + "}",
		"StatefulSet":           "{apiVersion: apps/v1, kind: StatefulSet, spec: " + template + "}",
		"CronJob":               "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: " + template + "}}}",
		"List":                  "{apiVersion: v1, kind: List, items: [{kind: Secret}, 7, " + podWith(routerSpec) + "]}",
		"deprecated account":    podWith("{serviceAccount: fission-router, containers: [{name: router}]}"),
		"JSON":                  "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Pod\",\n\t\"spec\": {\"serviceAccountName\": \"fission-router\", \"containers\": [{\"name\": \"r\"}]}\n}",
		"content on the marker": "kind: Secret\n--- " + podWith(routerSpec) + "\n",
		"CRLF":                  "kind: Secret\r\n---\r\n" + podWith(routerSpec) + "\r\n---\r\nkind: Secret\r\n",
		"other values":          "- a list\n---\n---\ntext\n...\n--- # comment\n" + podWith(routerSpec) + "\n---\n",
		"aliases":               "x: &spec " + routerSpec + "\napiVersion: v1\nkind: Pod\nspec: *spec\n",
	} {
		t.Run(name, func(t *testing.T) {
			result := injected(t, manifest)
			assert.Equal(t, 1, strings.Count(result, "--component=router"), result)
			assert.Equal(t, strings.Count(manifest, "\n---"), strings.Count(result, "\n---"), result)
		})
	}
}

func TestManifestsThatStayAsTheyAre(t *testing.T) {
	for name, manifest := range map[string]string{
		"empty":               "",
		"another namespace":   "{apiVersion: v1, kind: Pod, metadata: {namespace: team-a}, spec: " + routerSpec + "}",
		"another group":       "{apiVersion: example.com/v1, kind: Pod, spec: " + routerSpec + "}",
		"no account":          podWith("{containers: [{name: router}]}"),
		"another's bad field": podWith("{serviceAccountName: other, containers: 3}"),
	} {
		assert.Equal(t, manifest, injected(t, manifest), name)
	}
}

func TestSidecarFitsThePod(t *testing.T) {
	pod := decode[corev1.Pod](t, injected(t, `
apiVersion: v1
kind: Pod
metadata: {annotations: {kubectl.kubernetes.io/default-container: router}}
spec:
  serviceAccountName: front
  imagePullSecrets: [{name: theirs}]
  initContainers: [{name: first}]
  containers:
    - name: mesh
    - name: router
      securityContext: {runAsUser: 7}
      env: [{name: FISSION_TENANCY_MODE, value: static}, {name: FISSION_TENANCY_MODE, value: dynamic}]
      volumeMounts: [{name: own-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]
`, "--components=router=front", "--image-pull-secrets=ours,theirs", "--limits=memory=1Gi")).Spec

	assert.Empty(t, pod.Containers[0].Env)
	assert.Equal(t, []string{"FISSION_TENANCY_MODE=cluster", "FISSION_TENANCY_MODE=cluster"}, envOf(pod.Containers[1])[:2])
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "theirs"}, {Name: "ours"}}, pod.ImagePullSecrets)
	require.Len(t, pod.InitContainers, 2)
	sidecar := pod.InitContainers[1]
	assert.EqualValues(t, 7, *sidecar.SecurityContext.RunAsUser)
	assert.Contains(t, sidecar.VolumeMounts, pod.Containers[1].VolumeMounts[0])
	assert.Equal(t, "1Gi", sidecar.Resources.Limits.Memory().String())
}

func TestTheContainerThatRunsFissionIsTheComponent(t *testing.T) {
	for name, command := range map[string]string{
		"as in Fission's chart": "command: [/fission-bundle]",
		"wrapped":               "command: [/await], args: [--, /fission-bundle]",
	} {
		pod := decode[corev1.Pod](t, injected(t, `
apiVersion: v1
kind: Pod
metadata: {annotations: {kubectl.kubernetes.io/default-container: proxy}}
spec: {serviceAccountName: fission-router, containers: [{name: proxy}, {name: router, `+command+`}]}`)).Spec
		assert.Empty(t, pod.Containers[0].Env, name)
		assert.Contains(t, envOf(pod.Containers[1]), "KUBECONFIG=/var/run/nsregistry-sidecar/kubeconfig", name)
	}
}

func TestExecutorSetsNoOwnerInAnotherNamespace(t *testing.T) {
	const elsewhere, disabled = "{name: FISSION_FUNCTION_NAMESPACE, value: pods}", "DISABLE_OWNER_REFERENCES=true"
	for _, mode := range []string{"--mode=sidecar", "--mode=embedded"} {
		result := func(env string) []string {
			manifest := podWith("{serviceAccountName: fission-executor, containers: [{env: [" + env + "]}]}")
			return envOf(decode[corev1.Pod](t, injected(t, manifest, mode)).Spec.Containers[0])
		}
		assert.Contains(t, result(elsewhere), disabled)
		assert.NotContains(t, result(`{name: FISSION_FUNCTION_NAMESPACE, value: ""}`), disabled)
		assert.NotContains(t, result(elsewhere+`, {name: DISABLE_OWNER_REFERENCES, value: "false"}`), disabled)
	}
}

func TestInjectingAgainTakesNewSettings(t *testing.T) {
	old := injected(t, podWith(routerSpec), "--image=old:1", "--limits=cpu=1")
	assert.Equal(t, injected(t, podWith(routerSpec)), injected(t, old))
}

func TestBadManifestsAreRefusedWithTheirLine(t *testing.T) {
	settings, err := parse("--mode=embedded")
	require.NoError(t, err)
	for manifest, want := range map[string]string{
		"a: [":                            "did not find expected",
		`{"kind": "Pod"} {"kind": "Pod"}`: "put a line of --- between documents",
		podWith("{serviceAccountName: fission-router}"):                         `Pod "p": it has no container`,
		podWith("{serviceAccountName: fission-router, containers: [{env: 3}]}"): "containers.env",
		injected(t, podWith(routerSpec)):                                        "it has the sidecar, and the mode is embedded",
	} {
		output, _, err := settings.Manifest([]byte("kind: Secret\n\n---\n" + manifest))
		assert.ErrorContains(t, err, "the document that starts on line 3: ")
		assert.ErrorContains(t, err, want)
		assert.Empty(t, output)
	}
}

func TestNamespacesFromElsewhereAreNotOverwritten(t *testing.T) {
	settings, err := parse()
	require.NoError(t, err)
	variable := "{name: FISSION_RESOURCE_NAMESPACES, valueFrom: {configMapKeyRef: {name: a, key: b}}}"
	_, _, err = settings.Manifest([]byte(podWith(fmt.Sprintf("{serviceAccountName: fission-executor, containers: [{env: [%s]}]}", variable))))
	assert.ErrorContains(t, err, "FISSION_RESOURCE_NAMESPACES has valueFrom")
}

func TestBadFlagsNameTheFix(t *testing.T) {
	for flag, want := range map[string]string{
		"--mode=proxy":                  `use one of ["sidecar" "embedded"]`,
		"--components=":                 "name at least one",
		"--components=Router":           "NAME or NAME=ACCOUNT",
		"--components=a=same,b=same":    "a and b share the ServiceAccount same",
		"--ca-kind=file":                `use one of ["configMap" "secret"]`,
		"--image=":                      "use REPOSITORY:TAG",
		"--image-pull-policy=Sometimes": "IfNotPresent",
		"--image-pull-secrets=A":        "cannot name a Secret",
		"--requests=memory":             "such as memory=64Mi",
		"--requests=cpu=-1":             "such as memory=64Mi",
		"--limits=mem=1Gi":              `"cpu" "memory"`,
		"--limits=memory=1Mi":           "memory=1Mi is below the request",
	} {
		_, err := parse(flag)
		name, _, _ := strings.Cut(flag, "=")
		assert.ErrorContains(t, err, name+": ")
		assert.ErrorContains(t, err, want)
	}
}
