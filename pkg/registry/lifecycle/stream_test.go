package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestObserverReceivesButIsNoReplica(t *testing.T) {
	m := lifecycle.New(epoch, testConfig(), labelled(1), nil)
	id, err := m.Streams(epoch).Connect(delivery.Hello{Component: "executor", Instance: "grpcurl"}, nil)
	require.NoError(t, err)
	provisionAll(m)
	require.Len(t, m.Streams(epoch).Next(id).Events, 1)

	m.Streams(epoch).HalfClose(id)
	assert.Equal(t, []string{"buildermgr", "executor", "router"}, m.Summary().Missing())
	m.Observe(epoch, lifecycle.Namespace{Name: labelled(1)[0].Name})
	events := m.Streams(epoch).Next(id).Events
	require.Len(t, events, 1)
	assert.Equal(t, delivery.EventRemove, events[0].Type)
	assert.Zero(t, m.Streams(epoch).Subscribers()[0].Namespaces)
	assert.NoError(t, m.Audit())
}

func TestSecondStreamOfAnInstanceReplacesTheFirst(t *testing.T) {
	s := newScenario(t, "a")
	first := s.router.stream
	_, err := s.machine.Streams(s.now).Connect(s.router.hello, s.router.known())
	require.NoError(t, err)
	assert.Equal(t, []delivery.StreamID{first}, s.machine.Drain().Replaced)
	assert.Len(t, s.machine.Streams(epoch).Subscribers(), len(s.clients))
}

func TestUnknownComponentIsToldTheKnownOnes(t *testing.T) {
	_, err := newScenario(t).machine.Streams(epoch).Connect(delivery.Hello{Component: "ruoter"}, nil)
	assert.EqualError(t, err, `component "ruoter" is not configured; the known components are buildermgr, executor, router, timer`)
}

func TestUnknownAckIsIgnored(t *testing.T) {
	s := newScenario(t, "a")
	s.machine.Streams(s.now).Acknowledge(s.router.stream, []delivery.Ack{{ID: 1, Error: "again"}, {ID: 99, Error: "never sent"}})
	assert.Zero(t, s.machine.Drain())
}

func TestSyncedWaitsForFirstAttemptsButNotForEver(t *testing.T) {
	s := newScenario(t)
	s.label("a")
	s.restart(0)
	s.connectAll()
	s.serve(s.router, "")
	assert.False(t, s.router.synced)
	s.runTasks(noFault)
	s.serve(s.router, "")
	assert.False(t, s.router.synced, "its stage has yet to open")
	s.run(0)
	assert.True(t, s.router.synced)

	s.label("b")
	s.restart(0)
	s.connectAll()
	s.pass(timing.AckTimeout, func() { s.serve(s.router, "") })
	assert.True(t, s.router.synced)
}

func TestNewTenantOvertakesResyncs(t *testing.T) {
	f := newFleet(t, 1000, "router")
	_, err := f.Resync(epoch, "", "router")
	require.NoError(t, err)
	assert.Len(t, f.Streams(epoch).Next(f.streams[0]).Events, 16)

	f.Observe(epoch, lifecycle.Namespace{Name: "new", UID: "new", Selected: true})
	provisionAll(f.Machine)
	events := f.Streams(epoch).Next(f.streams[0]).Events
	require.Len(t, events, 1)
	assert.Equal(t, delivery.EventAdd, events[0].Type)
}

func TestResyncOfAllIsPacedAndReachesEveryTenantOnce(t *testing.T) {
	f := newFleet(t, 1001, "router")
	covered, err := f.Resync(epoch, "", "")
	require.NoError(t, err)
	assert.Equal(t, 1001, covered)
	events := f.settle()
	assert.Equal(t, 40, events)
	for elapsed := time.Duration(0); elapsed <= time.Second; elapsed += 10 * time.Millisecond {
		f.Advance(epoch.Add(elapsed))
		events += f.settle()
	}
	assert.Equal(t, 1001, events)
}

func TestPeriodicResyncIsSpreadOutAndWritesNothing(t *testing.T) {
	s := newScenario(t, "a", "b", "c", "d")
	s.config.Timing.ResyncPeriod = time.Hour
	s.restart(0)
	s.connectAll()
	busy := map[time.Time]bool{}
	s.pass(90*time.Minute, func() {
		before := s.events
		if s.settle(true); s.events > before {
			busy[s.now] = true
		}
	})
	assert.Len(t, busy, 4)
	assert.Equal(t, 4*6, s.events, "each tenant once to each part")
	assert.Equal(t, 4, s.noticed(lifecycle.NoticeResyncFinished))
	assert.Zero(t, s.writes)
}
