package registry

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/report"
)

// These tests stand in for the watch and the workers. test/e2e runs both against a cluster.

func newStandby(t *testing.T) *Registry {
	t.Helper()
	config := lifecycle.Config{
		Components:       []lifecycle.Component{{Name: "router", Required: true}},
		AccessNamespaces: func(tenant, _ string) []string { return []string{tenant} },
		Timing:           lifecycle.Timing{AckTimeout: time.Hour, RemovalTimeout: time.Hour},
		Capacity:         lifecycle.MaxNamespaces,
	}
	metrics := prometheus.NewRegistry()
	r := New(config, Parts{Metrics: report.NewMetrics(metrics, config.Components), QueueMetrics: report.NewQueueMetrics(metrics), Log: zap.NewNop()})
	// Nobody reports the notices, so they must not be waited for.
	close(r.stopped)
	return r
}

func takeOver(t *testing.T, r *Registry) *Registry {
	t.Helper()
	r.start(func() map[string]lifecycle.Objects { return nil })
	t.Cleanup(r.queues.shutDown)
	return r
}

func tenant(name string) lifecycle.Namespace {
	return lifecycle.Namespace{Name: name, UID: lifecycle.UID(name), Selected: true}
}

func provisioned(r *Registry, name string) {
	r.observe(tenant(name))
	r.update(func(m *lifecycle.Machine, now time.Time) {
		job, _ := m.BeginObjects(name)
		m.FinishProvision(now, job, lifecycle.Provisioned{Bound: []string{"router"}})
	})
}

func subscribe(t *testing.T, r *Registry) *Subscription {
	t.Helper()
	s, err := r.Subscribe(t.Context(), delivery.Hello{Component: "router", Instance: "0"}, nil, nil)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func phaseOf(t *testing.T, r *Registry, name string) lifecycle.Phase {
	t.Helper()
	record, err := r.Record(name)
	require.NoError(t, err)
	return record.Phase
}

func TestAStandbyServesNobodyAndTakesOverFromWhatItSawLast(t *testing.T) {
	r := newStandby(t)
	r.observe(tenant("stays"))
	r.observe(tenant("goes"))
	r.observe(lifecycle.Namespace{Name: "goes"})
	r.drifted("stays")
	r.relisted()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Subscribe(ended, delivery.Hello{Component: "router"}, nil, nil)
	require.ErrorIs(t, err, context.Canceled)

	page, err := takeOver(t, r).List("", lifecycle.Filter{}, 10)
	require.NoError(t, err)
	require.Len(t, page.Records, 1)
	assert.Equal(t, "stays", page.Records[0].Name)
}

func TestASubscriptionIsWokenAndItsAnswersCountInOrder(t *testing.T) {
	r := takeOver(t, newStandby(t))
	s := subscribe(t, r)
	batch, err := s.Next(t.Context())
	require.NoError(t, err)
	require.True(t, batch.Synced)

	provisioned(r, "a")
	provisioned(r, "b")
	batch, err = s.Next(t.Context())
	require.NoError(t, err)
	require.Len(t, batch.Events, 2)
	s.Answer([]delivery.Ack{{ID: batch.Events[0].ID}, {ID: batch.Events[1].ID}}, []delivery.Retraction{{Name: "b", UID: "b", Error: "lost"}})
	assert.Equal(t, lifecycle.PhaseActive, phaseOf(t, r, "a"))
	assert.Equal(t, lifecycle.PhaseFailed, phaseOf(t, r, "b"))

	s.Goodbye()
	assert.Equal(t, lifecycle.PhaseRegistering, phaseOf(t, r, "b"))
}

func TestAReplacedSubscriptionIsToldAndItsCloseSparesTheNewOne(t *testing.T) {
	r := takeOver(t, newStandby(t))
	first := subscribe(t, r)
	subscribe(t, r)
	<-first.Replaced()
	first.Close()

	subscribers, err := r.Subscribers()
	require.NoError(t, err)
	assert.Len(t, subscribers, 1)
}

func TestAWatchPagesThenSendsEachChangedRecordOnce(t *testing.T) {
	r := takeOver(t, newStandby(t))
	for i := range watchBatch + 1 {
		r.observe(tenant(fmt.Sprintf("t%03d", i)))
	}
	watch, err := r.Watch("")
	require.NoError(t, err)
	defer watch.Close()
	next := func() Changes {
		changes, err := watch.Next(t.Context())
		require.NoError(t, err)
		return changes
	}
	require.Len(t, next().Records, watchBatch)

	// This name sorts before the cursor, and changes twice before it is read.
	provisioned(r, "a")
	assert.True(t, next().Synced)
	changed := next().Records
	require.Len(t, changed, 1)
	assert.Equal(t, lifecycle.CodeNoInstance, changed[0].Code)
}

func TestAPanicInTheMachineEndsTheProcessEvenInsideARecover(t *testing.T) {
	if os.Getenv("PANIC_IN_THE_MACHINE") != "" {
		defer func() { t.Log("recovered:", recover()) }()
		takeOver(t, newStandby(t)).update(func(*lifecycle.Machine, time.Time) { panic("an impossible step") })
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "PANIC_IN_THE_MACHINE=1")
	output, err := child.CombinedOutput()
	require.Error(t, err, string(output))
	assert.Contains(t, string(output), "the state machine failed, so the registry stops: an impossible step")
}

func TestAnInputThatNeverEndsShowsAsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, blocked := New(lifecycle.Config{}, Parts{}), make(chan struct{})
		time.Sleep(time.Hour)
		require.NoError(t, r.Stuck(), "it is only idle")

		go r.update(func(*lifecycle.Machine, time.Time) { <-blocked })
		time.Sleep(stuckAfter / 2)
		require.NoError(t, r.Stuck())
		time.Sleep(stuckAfter)
		assert.ErrorContains(t, r.Stuck(), "stuck for 45s")

		close(blocked)
		synctest.Wait()
		assert.NoError(t, r.Stuck())
	})
}
