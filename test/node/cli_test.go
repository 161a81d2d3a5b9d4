//go:build node

package node_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAKubeconfigIsEnoughForATenantsWholeLife(t *testing.T) {
	const tenant = "cli-life"
	function := createWithFunction(t, tenant)
	served := func() bool { return slices.Contains(stock.seenBy(t, "router"), function) }
	awaitServed := func(want bool) {
		require.Eventually(t, func() bool { return served() == want }, cluster.Patience, cluster.Patience/1000)
	}

	mustRun(t, binary, "doctor")
	assert.Contains(t, mustRun(t, binary, "onboard", tenant), tenant+" is active")
	awaitServed(true)
	assert.Regexp(t, `(?m)^router +\S+ +Synced`, mustRun(t, binary, "status"))
	assert.Contains(t, mustRun(t, binary, "describe", tenant), "✓ control plane")

	assert.Contains(t, mustRun(t, binary, "suspend", tenant), tenant+" is suspended")
	awaitServed(false)
	assert.Contains(t, mustRun(t, binary, "resume", tenant), tenant+" is active")
	awaitServed(true)
	assert.Contains(t, mustRun(t, binary, "offboard", tenant), tenant+" is removed")
	awaitServed(false)

	plugin := rig.Run(t, proc.Command{
		Path: rig.Tool(t, "kubectl"), Args: []string{"nsregistry", "list"},
		Env: []string{"KUBECONFIG=" + *kubeconfig, "PATH=" + filepath.Dir(binary)},
	})
	assert.Regexp(t, tenant+` +Removed`, plugin.Stdout, plugin.Stderr)
}

func TestAUserIsToldWhatToAskForAndAViewerCannotAct(t *testing.T) {
	person := cluster.Account{Namespace: "cli-people", Name: "jane"}
	personal, err := plane.KubeconfigFor(t.Context(), person)
	require.NoError(t, err)
	run := func(program string, args ...string) rig.Result {
		return rig.Run(t, proc.Command{Path: program, Args: args, Env: []string{"KUBECONFIG=" + personal}})
	}

	refusal, command, _ := strings.Cut(run(binary, "status").Stderr, "ask an administrator to run:\n  kubectl ")
	require.Contains(t, refusal, person.User()+" lacks get on deployments.apps")
	mustRun(t, rig.Tool(t, "kubectl"), strings.Fields(command)...)
	require.NoError(t, plane.AwaitRBAC(t.Context()))
	status := run(binary, "status")
	assert.Contains(t, status.Stdout, "Namespaces:", status.Stderr)

	for role, args := range map[string][]string{
		"--role nsregistry-cli-operator":     {"resync", "--all"},
		"--clusterrole nsregistry-onboarder": {"onboard", "cli-refused"},
	} {
		result := run(binary, args...)
		assert.Equal(t, 2, result.Code)
		assert.Contains(t, result.Stderr, role)
	}
	router := "/api/v1/namespaces/" + stock.namespace + "/pods/" + stock.pods(t, "router")[0].Name + "/portforward"
	assert.Contains(t, run(rig.Tool(t, "kubectl"), "get", "--raw", router).Stderr, "only to the registry's pods")
}

func TestAWatchOutlivesEveryPodOfTheRegistry(t *testing.T) {
	const tenant = "cli-late"
	require.NoError(t, plane.EnsureNamespace(t.Context(), tenant))
	watch, err := plane.Group.Start(proc.Command{Name: "watch", Path: binary, Args: []string{"list", "--watch"}, Env: []string{"KUBECONFIG=" + *kubeconfig}})
	require.NoError(t, err)
	t.Cleanup(watch.Kill)
	awaitRow := func(pattern string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Regexp(t, pattern, watch.Log()) }, cluster.Patience, cluster.Patience/1000)
	}
	awaitRow(`default +Active`)

	for _, pod := range stock.pods(t, stock.name) {
		require.NoError(t, plane.Client.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	}
	stock.awaitRollout(t, stock.name)
	stock.onboard(t, tenant)
	awaitRow(tenant + ` +Active`)
	stock.offboard(t, tenant)
}
