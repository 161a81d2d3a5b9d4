package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestAWarningIsNoticedOnceAndNotAgainAfterARestart(t *testing.T) {
	s := newScenario(t)
	warning := lifecycle.Warning{Code: lifecycle.CodeOtherLimitRange, Object: "LimitRange a/theirs", Message: "it also sets defaults"}
	s.warnings = map[string][]lifecycle.Warning{"a": {warning}}
	s.label("a")
	s.run(0)
	s.cluster.label("a", "team", "x")
	s.run(0)
	s.restart(0)
	s.run(0)

	s.requirePhase("a", lifecycle.PhaseActive)
	assert.Equal(t, []lifecycle.Warning{warning}, s.record("a").Warnings)
	assert.Equal(t, []string{"a"}, s.machine.Summary().Warned)
	assert.Equal(t, 1, s.noticed(lifecycle.NoticeWarning))

	s.deleteNamespace("a")
	s.run(0)
	assert.Empty(t, s.machine.Summary().Warnings)
}

func TestProvisioningIsCalledAgainWhenItAsks(t *testing.T) {
	m := lifecycle.New(epoch, fullSizeConfig(), labelled(1), nil)
	job, _ := m.BeginObjects(m.Drain().Tasks[0].Name)
	m.FinishProvision(epoch, job, lifecycle.Provisioned{RetryAfter: time.Second})
	assert.Empty(t, m.Drain().Tasks)
	m.Advance(epoch.Add(time.Second))
	assert.Equal(t, []lifecycle.Task{{Kind: lifecycle.TaskObjects, Name: job.Name, Priority: lifecycle.Retry}}, m.Drain().Tasks)
}

func TestWhatWasLeftForFissionIsMadeOnceAComponentConnects(t *testing.T) {
	config := fullSizeConfig()
	config.Components = config.Components[1:2]
	m := lifecycle.New(epoch, config, labelled(1), nil)
	job, _ := m.BeginObjects(m.Drain().Tasks[0].Name)
	require.True(t, job.BeforeFission)
	m.FinishProvision(epoch, job, lifecycle.Provisioned{Deferred: true, Bound: allComponents})

	streams := m.Streams(epoch)
	id, err := streams.Connect(delivery.Hello{Component: "executor", Instance: "0"}, nil)
	require.NoError(t, err)
	streams.Acknowledge(id, []delivery.Ack{{ID: streams.Next(id).Events[0].ID}})
	m.Drain()
	assert.Zero(t, m.Summary().Phases[lifecycle.PhaseActive])

	job, due := m.BeginObjects(job.Name)
	require.True(t, due && job.Access && !job.BeforeFission)
	m.FinishProvision(epoch, job, lifecycle.Provisioned{Bound: allComponents})
	assert.Equal(t, 1, m.Summary().Phases[lifecycle.PhaseActive])
}

func TestAtTheStartOnlyNewTenantsAreUrgent(t *testing.T) {
	namespaces := labelled(4)
	namespaces[0].Condition = lifecycle.Condition{Reason: lifecycle.ReasonActive, Message: "Served by every required component."}
	namespaces[1].Condition = lifecycle.Condition{Reason: lifecycle.ReasonFailed, Message: "Not served: provisioning.access failed: no"}
	namespaces[2].Condition, namespaces[2].Selected = lifecycle.Condition{Reason: lifecycle.ReasonRemoving}, false
	m := lifecycle.New(epoch, fullSizeConfig(), namespaces, map[string]lifecycle.Objects{namespaces[0].Name: {Any: true, Bound: allComponents}})

	var priorities []lifecycle.Priority
	for _, task := range m.Drain().Tasks {
		priorities = append(priorities, task.Priority)
	}
	assert.Equal(t, []lifecycle.Priority{lifecycle.Background, lifecycle.Retry, lifecycle.Removal, lifecycle.Urgent}, priorities)
}

func TestARecordShowsTheLabelsAsTheyAreNow(t *testing.T) {
	s := newScenario(t, "a")
	s.cluster.label("a", "profile", "small")
	s.run(0)
	s.unlabel("a")
	s.run(0)
	assert.Equal(t, map[string]string{"profile": "small"}, s.record("a").Labels)
	assert.Equal(t, "small", s.record("a").Profile)
}

func TestAnInstanceNamedLikeItsComponentIsAnInstance(t *testing.T) {
	s := newScenario(t)
	s.disconnect(s.executor)
	s.label("a")
	s.run(0)
	assert.Equal(t, lifecycle.CodeNoInstance, s.part("a", "executor").Code)

	s.executor.hello.Instance, s.executor.stuck = "executor", true
	s.connect(s.executor)
	assert.Equal(t, []string{"executor"}, s.part("a", "executor").WaitingFor)
	assert.Equal(t, lifecycle.CodeAwaitingAck, s.part("a", "executor").Code)
}
