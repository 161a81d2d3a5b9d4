package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPromiseActiveIsTrue(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	slowReplica := in.Subscribe("router")
	a := in.NameOf("a")
	unblock := slowReplica.Block(rig.Match{Name: a})

	in.Tenant("a")
	in.AwaitRecord(a, "to wait for the slow replica alone", func(r *rig.Record) bool {
		return slices.Equal(r.GetParts()["router"].GetWaitingFor(), []string{slowReplica.Config.Instance})
	})
	in.AwaitCondition(a, "Registering")
	require.Equal(t, corev1.ConditionFalse, in.Condition(a).Status)
	require.Equal(t, rig.Registering, in.Record(a).GetPhase())

	unblock()
	in.AwaitActive(a)
	requireUntouched(t, in, subscribers, a)
	require.Equal(t, []rig.Op{rig.Add}, slowReplica.Ops(a))
}

func TestALaterStageWaitsForTheEarlierOne(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.NameOf("a")
	unblock := subscribers.Executor.Block(rig.Match{Name: a})

	in.Tenant("a")
	awaitPart(in, a, "buildermgr", partActive)
	in.Marker()
	require.Empty(t, subscribers.Router.Ops(a))

	unblock()
	in.AwaitActive(a)
}

func TestAComponentThatConnectsLateCompletesWaitingTenants(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	router := in.Subscribe("router")
	a := in.Tenant("a")

	// The order is soft: the router does not wait for an executor that is absent.
	record := awaitPart(in, a, "router", partActive)
	require.Equal(t, rig.Registering, record.GetPhase())
	require.Equal(t, []string{"executor"}, record.GetParts()["executor"].GetWaitingFor())
	require.Contains(t, record.GetReason(), "executor")
	require.Equal(t, []string{"executor"}, in.Summary().GetMissingComponents())

	executor := in.Subscribe("executor")
	require.Contains(t, executor.Namespaces(), a)
	in.AwaitActive(a)
	require.Empty(t, in.Summary().GetMissingComponents())
	require.Equal(t, []rig.Op{rig.Add}, router.Ops(a))
}

func TestActiveSurvivesReplicasThatJoinLagAndLeave(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Tenant("a")
	in.AwaitActive(a)
	since := time.Now()

	laggard := in.NewSubscriber("router")
	laggard.Block(rig.Match{})
	laggard.Start()
	laggard.AwaitCalls(rig.Match{Name: a}, 1)
	require.Equal(t, rig.Active, in.Record(a).GetPhase())

	// Its cancelled calls must not reach the registry as failures.
	laggard.Stop()
	subscribers.Router.Stop()
	in.AwaitSubscribers(2)
	require.Equal(t, rig.Active, in.Record(a).GetPhase())
	require.Equal(t, []string{"router"}, in.Summary().GetMissingComponents())

	in.Subscribe("router")
	marker := in.Marker()
	require.Empty(t, writesBesides(in.Writes(since), marker))
}

func TestAnOptionalComponentNeverHoldsATenantBack(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "components: {timer: {enabled: true}}"})
	timer := in.Subscribe("timer")
	timer.Fail(rig.Match{}, "no clock")

	a := in.Tenant("a")

	record := awaitPart(in, a, "timer", partFailed)
	require.Equal(t, "no clock", record.GetParts()["timer"].GetLastError())
	in.AwaitActive(a)
}
