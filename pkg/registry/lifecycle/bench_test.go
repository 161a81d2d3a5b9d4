package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var allComponents = []string{"buildermgr", "executor", "router", "timer"}

func fullSizeConfig() lifecycle.Config {
	config := testConfig()
	config.Static, config.Capacity = nil, lifecycle.MaxNamespaces
	return config
}

func labelled(n int) []lifecycle.Namespace {
	namespaces := make([]lifecycle.Namespace, n)
	for i := range namespaces {
		name := fmt.Sprintf("tenant-%06d", i)
		namespaces[i] = lifecycle.Namespace{Name: name, UID: lifecycle.UID(name), Selected: true, Labels: map[string]string{selectorLabel: "true"}}
	}
	return namespaces
}

// provisionAll makes every requested task succeed, and returns the woken streams.
func provisionAll(m *lifecycle.Machine) (woken []delivery.StreamID) {
	for {
		effects := m.Drain()
		if woken = append(woken, effects.Wake...); len(effects.Tasks) == 0 {
			return woken
		}
		for _, task := range effects.Tasks {
			if job, ok := m.BeginObjects(task.Name); ok {
				m.FinishProvision(epoch, job, lifecycle.Provisioned{Bound: allComponents})
			}
			if write, ok := m.BeginCondition(epoch, task.Name); ok {
				m.FinishCondition(epoch, write, nil)
			}
		}
	}
}

// fleet is a machine whose tasks and subscribers always succeed.
type fleet struct {
	*lifecycle.Machine
	streams []delivery.StreamID
}

func newFleet(tb testing.TB, tenants int, components ...string) fleet {
	tb.Helper()
	f := fleet{Machine: lifecycle.New(epoch, fullSizeConfig(), labelled(tenants), nil)}
	for i, component := range components {
		id, err := f.Streams(epoch).Connect(delivery.Hello{Component: component, Instance: fmt.Sprint(i)}, nil)
		require.NoError(tb, err)
		f.streams = append(f.streams, id)
	}
	f.settle()
	return f
}

// settle returns how many events it took.
func (f fleet) settle() (events int) {
	for woken := provisionAll(f.Machine); len(woken) > 0; woken = provisionAll(f.Machine) {
		for _, id := range woken {
			var acks []delivery.Ack
			for _, event := range f.Streams(epoch).Next(id).Events {
				acks = append(acks, delivery.Ack{ID: event.ID})
			}
			f.Streams(epoch).Acknowledge(id, acks)
			events += len(acks)
		}
	}
	return events
}

var sizes = []int{1000, 10_000, lifecycle.MaxNamespaces}

// BenchmarkOnboard takes one tenant from a new UID to ACTIVE, among so many.
func BenchmarkOnboard(b *testing.B) {
	for _, tenants := range sizes {
		b.Run(fmt.Sprint("tenants=", tenants), func(b *testing.B) {
			f := newFleet(b, tenants, "buildermgr", "executor", "router")
			namespaces := labelled(tenants)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				ns := namespaces[i%tenants]
				ns.UID = lifecycle.UID(fmt.Sprint(i))
				f.Observe(epoch, ns)
				f.settle()
			}
			require.Equal(b, tenants, f.Summary().Phases[lifecycle.PhaseActive])
		})
	}
}

// BenchmarkStart takes so many tenants from a list to ACTIVE.
func BenchmarkStart(b *testing.B) {
	for _, tenants := range sizes {
		b.Run(fmt.Sprint("tenants=", tenants), func(b *testing.B) {
			for b.Loop() {
				f := newFleet(b, tenants, "buildermgr", "executor", "router")
				require.Equal(b, tenants, f.Summary().Phases[lifecycle.PhaseActive])
			}
		})
	}
}

// BenchmarkFanOut sends one change to every stream and takes every ack.
func BenchmarkFanOut(b *testing.B) {
	for _, size := range []struct{ tenants, streams int }{{1000, 10}, {1000, 1000}, {1000, 2000}, {lifecycle.MaxNamespaces, 10}} {
		b.Run(fmt.Sprintf("tenants=%d/streams=%d", size.tenants, size.streams), func(b *testing.B) {
			f := newFleet(b, size.tenants, slices.Repeat([]string{"router"}, size.streams)...)
			ns := labelled(1)[0]
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				ns.Labels = map[string]string{"change": fmt.Sprint(i)}
				f.Observe(epoch, ns)
				require.Equal(b, size.streams, f.settle())
			}
		})
	}
}
