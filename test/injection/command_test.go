package injection_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// runInject pipes a manifest into `nsregistry inject -f -`, which has no kubeconfig.
func runInject(t *testing.T, manifest string, flags ...string) rig.Result {
	t.Helper()
	args := []string{"-c", `printf %s "$0" | "$@"`, manifest, rig.Binary(t, rig.RegistryProgram), "inject", "-f", "-"}
	return rig.Run(t, proc.Command{Path: "/bin/sh", Args: append(args, flags...)})
}

func TestCommandWarnsOfComponentsThatItLeaves(t *testing.T) {
	cluster.SkipIfShort(t)
	pod := func(metadata, account string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: " + metadata + ", spec: {serviceAccountName: " + account + ", containers: [{name: c}]}}\n"
	}
	manifest := pod("{name: timer}", "fission-timer") + pod("{name: router, namespace: faas}", "fission-router") + pod("{name: hook}", "fission-webhook")

	assert.Equal(t, rig.Result{Stdout: manifest, Stderr: `warning: Pod timer is not injected: for it to serve tenants, enable timer in the registry's chart and add it to --components
warning: Pod router is not injected: it is in faas, and --fission-namespace is fission
warning: no pod in this manifest runs as one of --components, so nothing changed
`}, runInject(t, manifest))

	result := runInject(t, manifest, "--components=router,timer", "--fission-namespace=faas")
	assert.Empty(t, result.Stderr)
	assert.Equal(t, 2, strings.Count(result.Stdout, "--component="))
}

func TestCommandPrintsNoManifestAfterAMistake(t *testing.T) {
	cluster.SkipIfShort(t)
	for want, result := range map[string]rig.Result{
		"line 2":         runInject(t, "kind: Secret\n---\n[\n"),
		"--mode":         runInject(t, "kind: Secret", "--mode=none"),
		"--name":         runInject(t, "kind: Secret", "--name=Bad"),
		"no such file":   runInject(t, "kind: Secret", "-f", "absent.yaml"),
		"standard input": runInject(t, "kind: Secret", "--filename="),
	} {
		assert.Equal(t, 2, result.Code, want)
		assert.Contains(t, result.Stderr, want)
		assert.Empty(t, result.Stdout, want)
	}
}
