package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestLabelRestoredWithinTheGraceCausesNothing(t *testing.T) {
	for name, restart := range map[string]bool{"in one process": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, "a")
			s.unlabel("a")
			if restart {
				s.restart(0)
				s.connectAll()
			}
			s.run(timing.RemovalGrace - time.Second)
			s.label("a")
			s.run(time.Hour)
			assert.Zero(t, s.events)
			assert.Zero(t, s.writes)
		})
	}
}

func TestRemovalGoesInReverseThenWaitsThenRevokes(t *testing.T) {
	s := newScenario(t, "a")
	s.router.stuck = true
	s.unlabel("a")
	s.run(timing.RemovalGrace)
	assert.Equal(t, []string{"remove a1"}, unhandled(s.router))
	assert.True(t, s.has(s.executor, "a"))
	assert.Equal(t, lifecycle.ReasonRemoving, s.condition("a").Reason)

	s.failAll(s.router, "busy")
	s.run(0)
	assert.False(t, s.has(s.executor, "a"), "a failure is an answer")
	s.run(time.Second)
	assert.Equal(t, []string{"remove a1"}, unhandled(s.router), "and is retried")

	s.router.stuck = false
	s.run(timing.RevokeDelay - time.Second)
	assert.True(t, s.cluster.objectsOf("a").Any)
	s.run(time.Second)
	s.requirePhase("a", lifecycle.PhaseRemoved)
	assert.False(t, s.cluster.objectsOf("a").Any)
	assert.Zero(t, s.condition("a"))

	s.run(lifecycle.RemovedRetention)
	assert.Zero(t, s.record("a"))
}

func TestDisconnectedInstanceIsWaitedForUntilTheTimeout(t *testing.T) {
	s := newScenario(t, "a")
	s.disconnect(s.router1)
	s.unlabel("a")
	s.run(timing.RemovalGrace + timing.RemovalTimeout + timing.RevokeDelay - time.Second)
	assert.True(t, s.cluster.objectsOf("a").Any)
	s.run(time.Second)
	s.requirePhase("a", lifecycle.PhaseRemoved)
	assert.Equal(t, 1, s.noticed(lifecycle.NoticeRemovalTimeout))

	s.connect(s.router1)
	s.run(0)
	assert.Empty(t, s.router1.namespaces)
}

func TestTerminatingSkipsGraceBrakeAndDelay(t *testing.T) {
	s := newScenario(t, "a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		s.cluster.terminate(name)
	}
	s.run(0)
	assert.Equal(t, 3, s.machine.Summary().Phases[lifecycle.PhaseRemoved])
}

func TestNewUIDIsRemoveThenAdd(t *testing.T) {
	s := newScenario(t, "a")
	s.router.stuck = true
	s.deleteNamespace("a")
	s.label("a")
	s.relist()
	s.run(0)
	assert.Equal(t, []string{"remove a1"}, unhandled(s.router))
	s.requirePhase("a", lifecycle.PhaseRegistering)

	s.router.stuck = false
	s.run(0)
	s.requirePhase("a", lifecycle.PhaseActive)
	assert.True(t, s.router.has("a", "a2"))
}

func TestStaleWatchRemovesNothing(t *testing.T) {
	s := newScenario(t, "a")
	s.unlabel("a")
	s.observe()
	s.label("a")
	s.pass(time.Hour, func() { s.settle(false) })
	assert.Zero(t, s.events)
	s.requirePhase("a", lifecycle.PhaseActive)
}

func TestHoldOutlastsAFallingCountAndARestart(t *testing.T) {
	s := newScenario(t, "a", "b", "c", "d")
	for _, name := range []string{"a", "b", "c"} {
		s.unlabel(name)
	}
	s.run(0)
	s.label("a")
	s.run(0)
	s.restart(0)
	s.connectAll()
	s.run(time.Hour)
	assert.Equal(t, []string{"b", "c"}, s.machine.Summary().Held)
	assert.Zero(t, s.events)

	_, err := s.machine.Approve(s.now, []string{"b", "d"})
	require.Equal(t, lifecycle.NotHeldError{Names: []string{"d"}}, err)
	assert.Equal(t, []string{"b", "c"}, s.machine.Summary().Held, "all or none")

	s.approve("b")
	s.run(timing.RevokeDelay)
	s.requirePhase("b", lifecycle.PhaseRemoved)
	s.requirePhase("c", lifecycle.PhaseActive)
}
