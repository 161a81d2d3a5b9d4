//go:build fission

package fission_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// installPrograms installs what every scenario and journey needs.
func installPrograms(t rig.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("apiproxy."+testNamespace+".svc", nil, nil)
	rig.Must(t, err)
	apply(t, testNamespace, "programs.yaml", "$CERT", base64.StdEncoding.EncodeToString(certificate), "$KEY", base64.StdEncoding.EncodeToString(key))
	kubectl(t, "create", "--filename", *fissionCRDs)
	awaitReadyPods(t, testNamespace)
}

// install takes the README's steps. The values in testdata make them quicker to
// test, and apiproxy is put between each sidecar and the API server.
func install(t rig.T) {
	ours, theirs := "testdata/nsregistry-values.yaml", "testdata/fission-values.yaml"
	if fissionVersion == fission.Next {
		ours, theirs = ours+",testdata/next-nsregistry-values.yaml", theirs+",testdata/next-fission-values.yaml"
		apply(t, "", "next-statestore.yaml")
	}
	helmInstall(t, "nsregistry", filepath.Join(*checkout, "deploy/helm/nsregistry"), "nsregistry-values.yaml", "--values", ours, "--set", underTest())

	proxy, err := plane.Client.CoreV1().Secrets(testNamespace).Get(t.Context(), "apiproxy", metav1.GetOptions{})
	rig.Must(t, err)
	apply(t, fissionNamespace, "redirect.yaml", "$CERT", base64.StdEncoding.EncodeToString(proxy.Data[corev1.TLSCertKey]))
	// The old executor would otherwise serve on, and hide what its successor does under a fault.
	helmInstall(t, "fission", *fissionChart, "values.yaml", "--values", theirs, "--set", "executor.strategy.type=Recreate")
	dropTracingVariables(t)
}

// underTest gives the registry's chart the image and the Fission of this run.
func underTest() string {
	return fmt.Sprintf("image.tag=%s,fission.version=%s", *version, fissionVersion)
}

// journeysRan is true once a journey has replaced what an earlier run installed.
var journeysRan bool

// install gives a journey its setup, with two residents whose functions are being called.
func (j *journey) install(from setup) {
	if from == earlierRegistry && fissionVersion == fission.Next {
		j.Skip("the earlier registry does not support this Fission")
	}
	journeysRan = true
	uninstall(j)
	residents = []*resident{{tenant: "team-a"}, {tenant: "team-b"}}
	for _, r := range residents {
		j.shell(fmt.Sprintf("kubectl create namespace %s; kubectl label namespace %[1]s %s=true", r.tenant, testLabel))
	}
	apply(j, fissionNamespace, "archives.yaml")
	testdata, err := filepath.Abs("testdata")
	rig.Must(j, err)
	installFission := func(flags string) {
		j.logged(fmt.Sprintf("helm install fission %s -n fission %s -f %s/fission-values.yaml -f %[3]s/journey-values.yaml", *fissionChart, flags, testdata))
		j.shell("kubectl -n fission wait deployments --all --for condition=Available --timeout 5m")
	}
	withRegistryOf := func(tree, flags string) {
		j.logged(fmt.Sprintf("helm install nsregistry %s/deploy/helm/nsregistry -n fission --wait -f %[1]s/deploy/fission/nsregistry-values.yaml %s", tree, flags))
		installFission("-f " + tree + "/deploy/fission/values.yaml")
		for _, r := range residents {
			r.onboard(j)
		}
	}
	switch from {
	case staticFission:
		installFission("--set 'additionalFissionNamespaces={team-a,team-b}'")
	case dynamicFission:
		installFission("--set tenancy.mode=dynamic")
		j.shell("kubectl label namespaces team-a team-b fission.io/enabled=true")
		j.shell("kubectl wait fissiontenants team-a team-b --for create; kubectl wait fissiontenants team-a team-b --for condition=Ready")
	case withRegistry:
		withRegistryOf(*checkout, "--set "+underTest())
	case earlierRegistry:
		withRegistryOf(*earlier, "--set components.keda.enabled=false,image.tag="+earlierVersion)
	}
	startFunctions(j)
	// Each new executor replaces the functions' pods, so a call may wait for a cold start on a busy node.
	putTo(j, "caller", "targets", targetsWithin(time.Minute))
	awaitAnswers(j)
}

// uninstall leaves only Fission's CRDs and the tests' own programs.
func uninstall(t rig.T) {
	putTo(t, "caller", "targets", []protocol.Target{})
	for _, release := range []string{"fission", "nsregistry"} {
		run(t, rig.Tool(t, "helm"), "uninstall", release, "--namespace", fissionNamespace, "--no-hooks", "--ignore-not-found")
	}
	kubectl(t, "delete", "mutatingwebhookconfiguration", "test-apiproxy", "--ignore-not-found")
	// No controller is left to remove Fission's finalizers.
	const objects = `{range .items[*]}{.kind}/{.metadata.name} --namespace={.metadata.namespace}{"\n"}{end}`
	for object := range strings.Lines(run(t, rig.Tool(t, "kubectl"), "get", "functions,fissiontenants", "--all-namespaces", "--output", "jsonpath="+objects)) {
		kubectl(t, append([]string{"patch", "--type", "merge", "--patch", `{"metadata": {"finalizers": null}}`}, strings.Fields(object)...)...)
	}
	kubectl(t, "delete", "fissiontenants", "--all")
	kubectl(t, "delete", "namespaces", "--selector", testLabel, "--wait=false")
	kubectl(t, "delete", "namespace", fissionNamespace, "--ignore-not-found")
	kubectl(t, "delete", "namespaces", "--selector", testLabel)
	// After 1.27, Fission's chart has Helm keep its copies of the master.
	kubectl(t, "delete", "secret", fission.MasterSecret, "--namespace", metav1.NamespaceDefault, "--ignore-not-found")
	kubectl(t, "delete", "persistentvolume", "fission-test-archives", "fission-test-statestore", "--ignore-not-found")
	run(t, *cli, "cleanup", "--confirm")
}

// dropTracingVariables keeps Fission from replacing every function's pod each time
// that its executor starts, which would hide a replacement that the sidecar caused.
// The executor copies its OTEL_ variables into each pod template in the order in
// which it got them, and the kubelet picks a new order for each container.
func dropTracingVariables(t rig.T) {
	args := []string{"set", "env", "--namespace", fissionNamespace, "deployment/executor"}
	for _, variable := range componentPods(t, "executor")[0].Spec.Containers[0].Env {
		if strings.HasPrefix(variable.Name, "OTEL_") {
			args = append(args, variable.Name+"-")
		}
	}
	kubectl(t, args...)
	awaitRollout(t, "executor")
}

func awaitRollout(t rig.T, deployment string) {
	t.Helper()
	kubectl(t, "rollout", "status", "--namespace", fissionNamespace, "deployment/"+deployment, "--timeout", cluster.Patience.String())
}

// helmInstall starts from one of the recommended files of values in deploy/fission.
func helmInstall(t rig.T, release, chart, recommended string, flags ...string) {
	t.Helper()
	args := []string{
		"install", release, chart, "--namespace", fissionNamespace, "--create-namespace", "--wait",
		"--values", filepath.Join(*checkout, "deploy/fission", recommended),
	}
	run(t, rig.Tool(t, "helm"), append(args, flags...)...)
}

func removeEarlierTenants(t rig.T) {
	endFault(t)
	kubectl(t, "delete", "namespaces", "--selector", testLabel, "--wait=false")
}
