package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestQuickOnboardingWritesOneCondition(t *testing.T) {
	s := newScenario(t)
	s.label("a")
	s.run(time.Minute)

	s.requirePhase("a", lifecycle.PhaseActive)
	assert.Equal(t, 2, s.writes, "the objects and the condition")
	assert.Equal(t, lifecycle.SourceWatcher, s.record("a").Source)
	assert.Empty(t, s.record("a").Reason)
	assert.Zero(t, s.noticed(lifecycle.NoticeRecovered))
}

func TestLaterStageWaitsForAnAnswerEitherWay(t *testing.T) {
	s := newScenario(t)
	s.executor.stuck = true
	s.label("a")
	s.run(time.Second)
	assert.False(t, s.has(s.router, "a"))
	assert.Equal(t, []string{"executor-0"}, s.part("a", "executor").WaitingFor)
	assert.Zero(t, s.condition("a"))
	s.run(time.Second)
	assert.Equal(t, lifecycle.ReasonRegistering, s.condition("a").Reason)

	s.failAll(s.executor, "no")
	s.run(0)
	assert.True(t, s.has(s.router, "a"))
	s.requirePhase("a", lifecycle.PhaseFailed)
}

func TestAbsentComponentDelaysNoStageButIsNamed(t *testing.T) {
	s := newScenario(t)
	s.disconnect(s.executor)
	s.label("a")
	s.run(time.Hour)

	assert.True(t, s.has(s.router, "a"))
	s.requirePhase("a", lifecycle.PhaseRegistering)
	assert.Equal(t, "waiting for executor (no instance is connected)", s.record("a").Reason)
	assert.Equal(t, []string{"executor"}, s.machine.Summary().Missing())
}

func TestSilentStreamFailsOnboardingOnlyAndItsLateAckCounts(t *testing.T) {
	s := newScenario(t, "a")
	s.executor.stuck = true
	s.cluster.label("a", "team", "x")
	s.label("b")
	s.run(timing.AckTimeout)

	s.requirePhase("a", lifecycle.PhaseActive)
	s.requirePhase("b", lifecycle.PhaseFailed)
	assert.Contains(t, s.record("b").LastError, "executor/executor-0 timed out")
	assert.Equal(t, lifecycle.ReasonFailed, s.condition("b").Reason)
	assert.True(t, s.has(s.router, "b"))
	s.run(time.Hour)
	assert.Equal(t, []string{"resync a1", "add b2"}, unhandled(s.executor), "nothing is resent")

	s.executor.stuck = false
	s.run(0)
	s.requirePhase("b", lifecycle.PhaseActive)
	assert.Equal(t, 1, s.noticed(lifecycle.NoticeRecovered))
}

func TestOnlyTheFailedPartIsRetriedWithCappedBackoff(t *testing.T) {
	s := newScenario(t)
	s.router.stuck = true
	s.label("a")
	s.run(0)
	var waits []time.Duration
	for range 10 {
		s.failAll(s.router, "cannot list")
		failedAt, events := s.now, s.events
		for len(s.router.inbox) == 0 {
			s.run(50 * time.Millisecond)
		}
		waits = append(waits, s.now.Sub(failedAt))
		require.Equal(t, events+1, s.events)
		require.Equal(t, []string{"resync a1"}, unhandled(s.router))
	}
	assert.LessOrEqual(t, waits[0], 500*time.Millisecond)
	assert.InDelta(t, 22.5, waits[9].Seconds(), 7.55)
	assert.NotEqual(t, waits[8], waits[9], "jitter")
	assert.Equal(t, 1, s.noticed(lifecycle.NoticeFailed))
}

func TestFailedProfileIsRetriedAloneAndDelaysOnlyNewTenants(t *testing.T) {
	s := newScenario(t, "a")
	s.brokenProfile = "b"
	s.cluster.label("b", "profile", "small")
	s.label("b")
	s.run(0)
	assert.False(t, s.has(s.executor, "b"))
	assert.Equal(t, lifecycle.PartActive, s.part("b", lifecycle.PartAccess).State)

	s.pass(time.Second, func() {})
	job, _ := s.machine.BeginObjects("b")
	assert.Equal(t, []bool{false, true}, []bool{job.Access, job.Profile})

	s.brokenProfile = "a"
	s.cluster.label("a", "profile", "small")
	s.run(time.Minute)
	s.requirePhase("a", lifecycle.PhaseFailed)
	clear(s.executor.namespaces)
	s.restart(0)
	s.connectAll()
	s.run(0)
	assert.True(t, s.has(s.executor, "a"), "a restarted component gets it from a restarted registry")
}

func TestActiveIsStickyUntilAFailureIsReported(t *testing.T) {
	s := newScenario(t, "a")
	s.disconnect(s.executor)
	clear(s.router.namespaces)
	s.router.stuck = true
	s.connect(s.router)
	s.run(time.Hour)
	s.requirePhase("a", lifecycle.PhaseActive)

	s.failAll(s.router, "no")
	s.requirePhase("a", lifecycle.PhaseFailed)
	s.disconnect(s.router)
	s.run(delivery.ReconnectWindow)
	s.requirePhase("a", lifecycle.PhaseRegistering)
	s.connect(s.executor)
	s.requirePhase("a", lifecycle.PhaseActive)
}

func TestOptionalComponentNeverDecidesThePhase(t *testing.T) {
	s := newScenario(t)
	s.timer.stuck = true
	s.label("a")
	s.run(0)
	s.failAll(s.timer, "no")

	s.requirePhase("a", lifecycle.PhaseActive)
	assert.Equal(t, lifecycle.PartFailed, s.part("a", "timer").State)
	assert.Equal(t, "no", s.record("a").LastError)
}

func TestErrorTextIsCutAndStaysTextInTheCondition(t *testing.T) {
	s := newScenario(t)
	s.router.stuck = true
	s.label("a")
	s.run(0)
	s.failAll(s.router, "\x1b[2J\n"+strings.Repeat("é", 5000))
	s.run(0)

	assert.LessOrEqual(t, len(s.record("a").LastError), lifecycle.MaxErrorBytes)
	assert.True(t, strings.HasPrefix(s.condition("a").Message, `Served: router failed: \x1b[2J\né`), s.condition("a").Message)
}

func TestStaticNamespaceThatDoesNotExistSaysSo(t *testing.T) {
	s := newScenario(t)
	s.requirePhase(staticName, lifecycle.PhaseDiscovered)
	assert.Contains(t, s.record(staticName).Reason, "does not exist")

	s.cluster.label(staticName, "any", "label")
	s.run(0)
	s.requirePhase(staticName, lifecycle.PhaseActive)
	assert.Equal(t, lifecycle.SourceEnv, s.record(staticName).Source)

	s.deleteNamespace(staticName)
	s.run(0)
	s.requirePhase(staticName, lifecycle.PhaseDiscovered)
}

func TestNamespacesBeyondTheLimitWaitAndSayWhy(t *testing.T) {
	namespaces := labelled(lifecycle.MaxNamespaces + 1)
	last := namespaces[lifecycle.MaxNamespaces].Name
	m := lifecycle.New(epoch, fullSizeConfig(), namespaces, nil)

	record, _ := m.Record(last)
	assert.Equal(t, lifecycle.PhaseDiscovered, record.Phase)
	assert.Contains(t, record.Reason, "limit of 50000 namespaces")
	assert.Equal(t, lifecycle.MaxNamespaces, m.Summary().Phases[lifecycle.PhaseRegistering])
}

func TestOversizedLabelsAreLeftOutAndTheRecordSaysSo(t *testing.T) {
	s := newScenario(t, "a")
	ns := s.cluster.get("a")
	ns.Labels = map[string]string{selectorLabel: "true"}
	for i := range 5000 {
		ns.Labels[fmt.Sprint("key", i)] = strings.Repeat("v", 63)
	}
	s.cluster.put(ns)
	s.router.stuck = true
	s.run(0)

	assert.Empty(t, s.router.inbox[0].Namespace.Labels)
	s.requirePhase("a", lifecycle.PhaseActive)
	assert.Contains(t, s.record("a").Reason, "labels are left out")
}
