package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/cleanup"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// cleanupRun gives only --name, which is all that cleanup should need.
func cleanupRun(t *testing.T, in *rig.Install, code int, flags ...string) rig.Result {
	t.Helper()
	return cliRunner{t: t}.exits(code, slices.Concat([]string{"cleanup", "--kubeconfig=" + in.Cluster.Kubeconfig, "--name=" + in.Name}, flags)...)
}

func TestCleanupDeletesOnlyWhenConfirmedAndStopped(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{LeaderElect: true, Values: "{standardQuota: {enabled: true}, tenantIsolation: {enabled: true}}"})
	a := in.Tenant("a")
	in.AwaitActive(a)
	made := in.Objects(a)

	listing := cleanupRun(t, in, 0).Stdout
	for _, row := range [][]string{
		{a, "Condition", in.ConditionType}, {a, "RoleBinding", in.RoleName("router")}, {a, "ServiceAccount", fission.FetcherAccount},
		{a, "ResourceQuota"}, {a, "LimitRange"}, {a, "NetworkPolicy"}, {in.Static, "Condition"}, {in.Namespace, "Lease", in.Name},
	} {
		assert.Regexp(t, cliRow(row...), listing)
	}
	var found struct{ Items []cleanup.Item }
	require.NoError(t, json.Unmarshal([]byte(cleanupRun(t, in, 0, "-o=json").Stdout), &found))
	assert.Len(t, found.Items, len(made)+len(in.Objects(in.Static))+3, "the objects, two conditions and the Lease")

	assert.Contains(t, cleanupRun(t, in, 1, "--confirm").Stderr, "the registry is still running")
	// Killed, it leaves its Lease held.
	registry.Kill()
	assert.Equal(t, made, in.Objects(a))
	assert.Equal(t, "Active", in.Condition(a).Reason)

	assert.Contains(t, cleanupRun(t, in, 0, "--confirm").Stdout, "Cleaned up")
	for _, tenant := range []string{a, in.Static} {
		assert.Empty(t, in.Objects(tenant))
		assert.Zero(t, in.Condition(tenant))
	}
	_, err := in.Cluster.Client.CoordinationV1().Leases(in.Namespace).Get(t.Context(), in.Name, metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), err)
	assert.Contains(t, cleanupRun(t, in, 0, "--confirm").Stdout, "has left nothing")
}

func TestCleanupTouchesNothingOfOthers(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	ctx, core := t.Context(), in.Cluster.Client.CoreV1()

	a := in.Unlabelled("a")
	handMade, err := core.ServiceAccounts(a).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: fission.BuilderAccount}}, metav1.CreateOptions{})
	require.NoError(t, err)
	in.Label(a)
	in.AwaitActive(a)
	fetcher, err := core.ServiceAccounts(a).Get(ctx, fission.FetcherAccount, metav1.GetOptions{})
	require.NoError(t, err)

	// A second install serves the same namespace, with the first one's fetcher account.
	other := shared(t).Install(t, rig.Options{})
	other.Serve()
	other.SubscribeAll()
	other.Label(a)
	other.AwaitActive(a)
	othersObjects := other.Objects(a)

	// Someone else uses our condition's type, and our name for a Lease.
	b := in.Unlabelled("b")
	require.NoError(t, registry.Stop())
	_, err = core.Namespaces().ApplyStatus(ctx, applycorev1.Namespace(b).WithStatus(applycorev1.NamespaceStatus().WithConditions(
		applycorev1.NamespaceCondition().WithType(corev1.NamespaceConditionType(in.ConditionType)).WithStatus(corev1.ConditionTrue).WithReason("Theirs"),
	)), metav1.ApplyOptions{FieldManager: "someone"})
	require.NoError(t, err)
	leases := in.Cluster.Client.CoordinationV1().Leases(b)
	_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: in.Name}}, metav1.CreateOptions{})
	require.NoError(t, err)

	output := cleanupRun(t, in, 0, "--confirm").Stdout
	assert.Regexp(t, cliRow(a, "ServiceAccount", fission.FetcherAccount, "pass to the install "+other.Name+","), output)
	assert.NotRegexp(t, cliRow(b), output)

	assert.Empty(t, in.Objects(a))
	assert.Zero(t, in.Condition(a))
	assert.Equal(t, "Active", other.Condition(a).Reason)
	assert.ElementsMatch(t, append(othersObjects, "serviceaccounts "+a+"/"+fission.FetcherAccount), other.Objects(a))
	for _, before := range []*corev1.ServiceAccount{handMade, fetcher} {
		after, err := core.ServiceAccounts(a).Get(ctx, before.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, before.UID, after.UID)
	}
	assert.Equal(t, "Theirs", in.Condition(b).Reason)
	_, err = leases.Get(ctx, in.Name, metav1.GetOptions{})
	assert.NoError(t, err)
	namespace, err := core.Namespaces().Get(ctx, a, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "true", namespace.Labels[in.LabelKey])
	for _, entry := range namespace.ManagedFields {
		assert.NotEqual(t, in.Name, entry.Manager, "it still owns %s", entry.FieldsV1)
	}
}
