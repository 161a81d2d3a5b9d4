//go:build fission

package fission_test

import (
	"encoding/base64"
	"path/filepath"
	"strings"

	"k8s.io/client-go/util/cert"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// install takes the README's steps. The values in testdata make them quicker to
// test, and apiproxy is put between each sidecar and the API server.
func install(t rig.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("apiproxy."+testNamespace+".svc", nil, nil)
	rig.Must(t, err)
	credentials := []string{"$CERT", base64.StdEncoding.EncodeToString(certificate), "$KEY", base64.StdEncoding.EncodeToString(key)}
	apply(t, testNamespace, "programs.yaml", credentials...)

	kubectl(t, "create", "--filename", *fissionCRDs)
	helmInstall(t, "nsregistry", filepath.Join(*checkout, "deploy/helm/nsregistry"), "nsregistry-values.yaml",
		"--values", "testdata/nsregistry-values.yaml", "--set", "image.tag="+*version)

	awaitReadyPods(t, testNamespace)
	apply(t, fissionNamespace, "redirect.yaml", credentials...)
	helmInstall(t, "fission", *fissionChart, "values.yaml", "--values", "testdata/fission-values.yaml")
	dropTracingVariables(t)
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
