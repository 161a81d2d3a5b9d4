package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestALabelRestoredWithinTheGraceCausesNoEvent(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {grace: 10s}"})
	a := in.Marker()
	since := time.Now()

	in.Unlabel(a)
	time.Sleep(50 * time.Millisecond) // A deployment tool's blip, not a wait.
	in.Label(a)
	in.Unlabel(a)
	require.Equal(t, rig.Active, awaitReason(in, a, "grace").GetPhase())
	in.Label(a)

	marker := in.Marker()
	require.Empty(t, writesBesides(in.Writes(since), marker))
	outlastRemoval(in)
	requireUntouched(t, in, subscribers, a)
}

func TestRelabellingWhileComponentsLetGo(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})

	first := in.Marker()
	unblock := subscribers.Router.Block(rig.Match{Op: rig.Remove, Name: first})
	in.Unlabel(first)
	subscribers.Router.AwaitCalls(rig.Match{Op: rig.Remove, Name: first}, 1)
	in.Label(first)
	in.AwaitPhase(first, rig.Registering)
	unblock()
	in.AwaitActive(first)
	require.Equal(t, []rig.Op{rig.Add, rig.Remove, rig.Add}, subscribers.Router.Ops(first))
	require.Equal(t, []rig.Op{rig.Add}, subscribers.Executor.Ops(first), "its turn to let go never came")

	second := in.Marker()
	subscribers.Executor.Fail(rig.Match{Op: rig.Remove, Name: second}, "half done")
	in.Unlabel(second)
	awaitPart(in, second, "executor", partFailed)
	in.Label(second)
	in.AwaitActive(second)
	ops := subscribers.Executor.Ops(second)
	require.Equal(t, rig.Resync, ops[len(ops)-1], "a half-done remove must be undone")

	outlastRemoval(in)
	for _, tenant := range []string{first, second} {
		require.Equal(t, accessObjects(in, tenant), in.Objects(tenant))
		for _, s := range subscribers.All() {
			require.Contains(t, s.Namespaces(), tenant)
		}
	}
}

func TestRelabellingDuringTheRevokeDelay(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {revokeDelay: 10s}"})
	a := in.Marker()
	in.Unlabel(a)
	awaitReason(in, a, "delay")

	in.Label(a)
	in.AwaitActive(a)

	outlastRemoval(in)
	requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add)
	deletes, err := in.Cluster.Audit(cluster.AuditQuery{User: in.Account.User(), Verbs: []string{"delete"}, Namespace: a})
	require.NoError(t, err)
	require.Empty(t, deletes)
}

func TestRelabellingWhileObjectsAreBeingDeleted(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	kube := in.NewKubeProxy()
	registry := in.NewRegistry()
	registry.Kubeconfig = kube.Kubeconfig
	registry.Start()
	subscribers := in.SubscribeAll()
	a := in.Marker()
	hold := kube.Hold(func(r *http.Request) bool {
		return r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, in.RoleName("router"))
	})
	in.Unlabel(a)
	hold.AwaitRequest()

	in.Label(a)
	in.Marker()
	requireOps(t, subscribers, a, rig.Add, rig.Remove)
	require.NotEqual(t, rig.Active, in.Record(a).GetPhase(), "a delete is still under way")

	hold.Release()
	in.AwaitActive(a)
	require.Equal(t, accessObjects(in, a), in.Objects(a))
	requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add)
}

func TestRelabellingAfterRemoval(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Marker()
	in.Unlabel(a)
	in.AwaitRemoved(a)
	summary := in.Summary()
	require.EqualValues(t, 2, summary.GetTotalNamespaces())
	require.EqualValues(t, 1, summary.GetLiveNamespaces())

	in.Label(a)

	in.AwaitActive(a)
	require.Equal(t, accessObjects(in, a), in.Objects(a))
	requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add)
}
