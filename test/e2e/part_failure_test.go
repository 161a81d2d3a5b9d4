package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAFailingPartIsRetriedAloneAndHeals(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	registry := in.Serve()
	buildermgr := in.Subscribe("buildermgr", "env", "pkg")
	executor, router := in.Subscribe("executor"), in.Subscribe("router")
	a := in.NameOf("a")
	heal := buildermgr.Fail(rig.Match{Part: "pkg", Name: a}, "the package cache is cold")

	in.Tenant("a")
	record := awaitPart(in, a, "buildermgr.pkg", partFailed)
	require.Equal(t, rig.Failed, record.GetPhase())
	require.Equal(t, "the package cache is cold", record.GetLastError())
	in.AwaitCondition(a, "Failed")
	require.Contains(t, in.Condition(a).Message, "the package cache is cold")
	in.AwaitEvent(a, "Failed")
	buildermgr.AwaitCalls(rig.Match{Op: rig.Resync, Part: "pkg", Name: a}, 2)

	heal()
	in.AwaitActive(a)
	in.AwaitEvent(a, "Recovered")
	require.Empty(t, in.Record(a).GetLastError())
	require.Len(t, buildermgr.Calls(rig.Match{Part: "env", Name: a}), 1)
	require.Empty(t, buildermgr.Calls(rig.Match{Op: rig.Remove}))
	require.Equal(t, []rig.Op{rig.Add}, executor.Ops(a))
	require.Equal(t, []rig.Op{rig.Add}, router.Ops(a))
	require.GreaterOrEqual(t, registry.Metric("nsregistry_part_failures_total", `part="buildermgr.pkg"`), 2.0)
}

func TestATenantIsNotActiveUntilTheRouterCanListThere(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("executor")
	router := in.StartComponent("router")
	in.AwaitActive(in.Static)
	restore := editRole(t, in, in.RoleName("router"), func([]rbacv1.PolicyRule) []rbacv1.PolicyRule { return nil })

	b := in.Tenant("b")
	require.Contains(t, in.AwaitPhase(b, rig.Failed).GetLastError(), `cannot get resource "functions"`)
	in.AwaitCondition(b, "Failed")

	restore()
	in.AwaitActive(b)
	require.True(t, router.Running())
}

func TestAFailureLeavesWithItsInstance(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	a := in.Tenant("a")
	in.AwaitActive(a)

	broken := in.NewSubscriber("executor")
	broken.On(rig.Match{Name: a}, func(context.Context, rig.Call) error { panic("nil map") })
	broken.Start()
	require.Contains(t, in.AwaitPhase(a, rig.Failed).GetLastError(), "nil map")

	broken.Stop()
	in.AwaitActive(a)
}

func TestASilentSubscriberTimesOutAndALateAckCounts(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "ackTimeout: 2s"})
	a := in.NameOf("a")
	unblock := subscribers.Executor.Block(rig.Match{Name: a})

	in.Tenant("a")
	record := awaitPart(in, a, "executor", partFailed)
	require.Equal(t, rig.Failed, record.GetPhase())
	require.Contains(t, record.GetParts()["executor"].GetLastError(), subscribers.Executor.Config.Instance)
	subscribers.Router.AwaitNamespaces(a)
	require.Equal(t, rig.Active, in.Record(in.Static).GetPhase())

	unblock()
	in.AwaitActive(a)
	requireOps(t, subscribers, a, rig.Add)
}

func TestAComponentsErrorStaysText(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: "log: {format: console}"})
	subscribers.Router.Fail(rig.Match{}, "first\n\x1b[2Jsecond")

	a := in.Tenant("a")
	in.AwaitCondition(a, "Failed")

	require.Regexp(t, `^[[:print:]]*first[[:print:]]*second$`, in.Condition(a).Message)
	registry.AwaitLog("second")
	require.NotContains(t, registry.Log(), "\x1b[2J")
}
