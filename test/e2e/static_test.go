package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTheStaticListIsTidied(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: "staticNamespaces: [$NAME-a, $NAME-b]"})
	a, b := in.Unlabelled("a"), in.Unlabelled("b")
	registry := in.NewRegistry()
	registry.Env = []string{
		fmt.Sprintf("FISSION_RESOURCE_NAMESPACES= %s, %s,,%[1]s ,", a, b),
		"FISSION_DEFAULT_NAMESPACE=", "FISSION_FUNCTION_NAMESPACE=", "FISSION_BUILDER_NAMESPACE=",
	}
	registry.Start()
	subscribers := in.SubscribeAll()

	in.AwaitActive(a, b)
	require.Equal(t, []string{a, b}, subscribers.Router.Namespaces())
	require.Equal(t, map[string]int32{"env": 2}, in.Summary().GetSourceCounts())
}

func TestAStaticNamespaceWaitsUntilItExistsAndNeedsNoLabel(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "staticNamespaces: [$NAME-static, $NAME-late, $NAME-fission]"})
	late := in.NameOf("late")
	require.Contains(t, in.AwaitPhase(late, rig.Discovered).GetReason(), "does not exist")
	// Listing a protected namespace is how to serve it.
	in.AwaitActive(in.FissionNamespace)

	in.Tenant("late")
	in.AwaitActive(late)
	require.Equal(t, nsregistryv1.Source_SOURCE_ENV, in.Record(late).GetSource())

	in.Unlabel(late)
	outlastRemoval(in)
	require.Equal(t, rig.Active, in.Record(late).GetPhase())
	require.NotContains(t, subscribers.Router.Ops(late), rig.Remove)

	in.Delete(late)
	subscribers.Router.AwaitDropped(late)
	in.AwaitPhase(late, rig.Discovered)
}

func TestDefaultIsServedWithItsPodsElsewhere(t *testing.T) {
	cluster.SkipIfShort(t)
	in := dedicated(t, cluster.Options{NoControllers: true}).Install(t, rig.Options{
		Stock: true, Values: "{functionNamespace: functions, builderNamespace: builders}",
	})
	in.Unlabelled("functions")
	in.Unlabelled("builders")
	registry := in.NewRegistry()
	// Set but empty means unset, and with no static list there is "default".
	registry.Env = []string{"FISSION_RESOURCE_NAMESPACES=", "FISSION_DEFAULT_NAMESPACE="}
	registry.Start()
	subscribers := in.SubscribeAll()
	other := in.Tenant("other")
	in.AwaitActive("default", other)
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))

	require.Subset(t, in.Objects("default"), []string{"serviceaccounts functions/fission-fetcher", "serviceaccounts builders/fission-builder"})
	require.Equal(t, accessObjects(in, other), in.Objects(other), "only default's pods move")
	for s, want := range map[*rig.Subscriber][]string{
		subscribers.Executor: {"default", "functions"}, subscribers.Buildermgr: {"builders", "default"}, subscribers.Router: {"default"},
	} {
		got, _ := s.Client.Get("default")
		require.Equal(t, want, got.AccessNamespaces)
		require.Equal(t, []string{"default", other}, s.Namespaces())
	}

	for account, want := range map[cluster.Account][]string{
		{Namespace: "functions", Name: "fission-fetcher"}: {"default", "functions"},
		{Namespace: "builders", Name: "fission-builder"}:  {"default", "builders"},
		in.ComponentAccount("executor"):                   {"default", "functions", other},
		in.ComponentAccount("buildermgr"):                 {"default", "builders", other},
	} {
		var got []string
		for _, namespace := range []string{"default", "functions", "builders", other} {
			allowed, err := mayUse(t.Context(), in, account, namespace, "packages")
			require.NoError(t, err)
			if allowed {
				got = append(got, namespace)
			}
		}
		require.Equal(t, want, got, account.User())
	}
}
