package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func withoutVerb(verb string) func([]rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return func(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
		for i := range rules {
			rules[i].Verbs = slices.DeleteFunc(rules[i].Verbs, func(v string) bool { return v == verb })
		}
		return slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Verbs) == 0 })
	}
}

func TestAWithdrawnBindIsNamedAndRecoveredFrom(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	restore := editRole(t, in, in.Name, withoutVerb("bind"))

	b := in.Tenant("b")
	record := awaitPart(in, b, "provisioning.access", partFailed)
	require.Equal(t, rig.Failed, record.GetPhase())
	require.Contains(t, record.GetLastError(), "bind")
	require.Contains(t, record.GetLastError(), in.RoleName("builder"))
	in.AwaitCondition(b, "Failed")
	registry.AwaitLog("bind")
	requireOps(t, subscribers, b)
	require.Equal(t, rig.Active, in.Record(in.Static).GetPhase())

	restore()
	in.AwaitActive(b)
	requireUntouched(t, in, subscribers, b)
}

func TestAForeignBindingInTheWayIsNamedAndLeftAlone(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Unlabelled("a")
	foreign := foreignBinding(t, in, a, in.RoleName("router"))
	bindings := in.Cluster.Client.RbacV1().RoleBindings(a)

	in.Label(a)
	require.Contains(t, in.AwaitPhase(a, rig.Failed).GetLastError(), foreign.Name)
	in.Marker()
	requireOps(t, subscribers, a)
	after, err := bindings.Get(t.Context(), foreign.Name, metav1.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, foreign, after)

	require.NoError(t, bindings.Delete(t.Context(), foreign.Name, metav1.DeleteOptions{}))
	in.AwaitActive(a)
}

func TestRevokingIsRetriedUntilItIsAllowed(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	a := in.Marker()
	restore := editRole(t, in, in.Name, withoutVerb("delete"))

	in.Unlabel(a)
	record := awaitPart(in, a, "provisioning.access", partFailed)
	require.Equal(t, rig.Deregistering, record.GetPhase())
	require.Contains(t, record.GetLastError(), "delete")
	registry.AwaitLog("cannot delete")

	restore()
	in.AwaitRemoved(a)
}
