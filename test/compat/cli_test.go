package compat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// The release sends no reason codes and no ErrorInfo.
func TestThisCLIWithTheReleasedServer(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _ := serveRelease(t, rig.New(t, cluster.Options{NoControllers: true}), rig.Options{TLS: true, Values: "removal: {strategy: track-only}"})
	env := append(in.ClientEnv(in.Address, in.TokenFile(in.AdminAccount("operator"))), "KUBECONFIG="+in.Cluster.Kubeconfig)
	run := func(args ...string) string {
		result := rig.Run(t, proc.Command{Path: rig.Binary(t, rig.RegistryProgram), Args: args, Env: env})
		return result.Stdout + result.Stderr
	}
	assert.Contains(t, run("describe", in.Static), "no instance of router is connected")

	subscribers := in.SubscribeAll()
	subscribers.Router.Fail(rig.Match{Name: in.NameOf("refused")}, `functions is forbidden: User "router" cannot list resource "functions"`)
	refused, held := in.Tenant("refused"), in.Tenant("held")
	assert.Equal(t, held+" is active\n", run("wait", held))
	in.Unlabel(held)
	in.AwaitRecord(held, "to be held", (*rig.Record).GetRemovalHeld)
	in.AwaitPhase(refused, rig.Failed)

	assert.Contains(t, run("describe", refused), "nsregistry doctor")
	assert.Contains(t, run("describe", in.Unlabelled("plain")), "kubectl label namespace")
	assert.Contains(t, run("status"), "The removal of "+held+" awaits approval")
	assert.Regexp(t, `(?s)Active,RemovalHeld.*Released `+held, run("approve-removals", held))
	assert.Contains(t, run("suspend", refused), "upgrade the registry")
	assert.Contains(t, run("status", "--token-file", in.TokenFile(in.Account)), "--clusterrole nsregistry-viewer")

	env = []string{"KUBECONFIG=" + in.Cluster.Kubeconfig}
	assert.Contains(t, run("status"), "upgrade the chart")
}
