package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// However a namespace comes to be a tenant, and whenever a component connects,
// the outcome is the same.
func TestPromiseOnePath(t *testing.T) {
	in := install(t, rig.Options{})
	before, later := in.Tenant("before"), in.Unlabelled("later")
	in.Serve()
	subscribers := in.SubscribeAll()
	created := in.Tenant("created")
	in.Label(later)

	sources := map[string]nsregistryv1.Source{
		in.Static: nsregistryv1.Source_SOURCE_ENV,
		before:    nsregistryv1.Source_SOURCE_BACKFILL,
		created:   nsregistryv1.Source_SOURCE_WATCHER,
		later:     nsregistryv1.Source_SOURCE_WATCHER,
	}
	for tenant, source := range sources {
		in.AwaitActive(tenant)
		record := in.Record(tenant)
		require.Equal(t, source, record.GetSource(), tenant)
		require.Equal(t, []string{"buildermgr", "executor", "provisioning.access", "router"}, partNames(record))
		for name, part := range record.GetParts() {
			require.Equal(t, partActive, part.GetState(), name)
		}
		require.Empty(t, record.GetReason())
		require.Equal(t, corev1.ConditionTrue, in.Condition(tenant).Status)
		requireUntouched(t, in, subscribers, tenant)

		got, _ := subscribers.Router.Client.Get(tenant)
		require.Equal(t, record.GetUid(), got.UID)
		require.Equal(t, []string{tenant}, got.AccessNamespaces)
	}
	require.Equal(t, subscribers.Router.Client.Snapshot(), in.Subscribe("router").Client.Snapshot())
}

func TestKubectlCanLabelAndWaitWhileRealComponentsServe(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	in.Serve()
	var components []*rig.Component
	for _, name := range rig.Required() {
		components = append(components, in.StartComponent(name))
	}
	a := in.Unlabelled("a")

	for _, args := range [][]string{
		{"label", "namespace", a, in.LabelKey + "=true"},
		{"wait", "namespace", a, "--for=condition=" + in.ConditionType, "--timeout=80s"},
	} {
		args = append(args, "--kubeconfig="+in.Cluster.Kubeconfig, "--cache-dir="+t.TempDir())
		result := rig.Run(t, proc.Command{Path: rig.Tool(t, "kubectl"), Args: args})
		require.Zero(t, result.Code, result.Stderr)
	}

	for _, component := range components {
		got, err := component.Namespaces()
		require.NoError(t, err)
		require.Contains(t, got, a)
		lists, err := in.Cluster.Audit(cluster.AuditQuery{User: in.ComponentAccount(component.Name).User(), Verbs: []string{"list"}, Namespace: a})
		require.NoError(t, err)
		require.True(t, slices.ContainsFunc(lists, func(r cluster.Request) bool { return r.Code == http.StatusOK }), "%s listed: %v", component.Name, lists)
	}
}

func TestOnboardingOneTenantConcernsNoOther(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Tenant("a")
	in.AwaitActive(a)
	generation, since := in.Record(a).GetGeneration(), time.Now()

	b := in.Tenant("b")
	in.AwaitActive(b)

	requireOps(t, subscribers, a, rig.Add)
	require.NotEmpty(t, in.Writes(since))
	require.Empty(t, writesBesides(in.Writes(since), b))
	require.Equal(t, generation, in.Record(a).GetGeneration())
}

func TestChangedLabelsReachComponentsAsAResync(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Tenant("a", rig.Labels{"tier": "silver"})
	in.AwaitActive(a)

	in.SetLabel(a, "tier", "gold")

	for _, s := range subscribers.All() {
		calls := s.AwaitCalls(rig.Match{Name: a}, 2)
		require.Equal(t, "silver", calls[0].Labels["tier"])
		require.Equal(t, "gold", calls[1].Labels["tier"])
	}
	requireOps(t, subscribers, a, rig.Add, rig.Resync)
	require.Equal(t, rig.Active, in.Record(a).GetPhase())
}
