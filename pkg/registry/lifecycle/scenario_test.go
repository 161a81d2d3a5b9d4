package lifecycle_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// scenario is a world for one scripted test. The promises are checked all along.
type scenario struct {
	*world
	t                                            *testing.T
	executor, buildermgr, router, router1, timer *modelClient
}

// newScenario starts with every client connected and the given tenants ACTIVE.
func newScenario(t *testing.T, tenants ...string) scenario {
	t.Helper()
	w := newWorld(t, testConfig())
	s := scenario{w, t, w.clients[0], w.clients[1], w.clients[2], w.clients[3], w.clients[4]}
	w.connectAll()
	for _, name := range tenants {
		s.label(name)
	}
	w.run(0)
	w.events, w.writes, w.notices = 0, 0, nil
	return s
}

func (s scenario) label(name string)   { s.cluster.label(name, selectorLabel, "true") }
func (s scenario) unlabel(name string) { s.cluster.label(name, selectorLabel, "") }

func (s scenario) requirePhase(name string, want lifecycle.Phase) {
	s.t.Helper()
	record := s.record(name)
	require.Equal(s.t, want, record.Phase, record.Reason)
}

func (s scenario) condition(name string) lifecycle.Condition { return s.cluster.get(name).Condition }

func (s scenario) has(c *modelClient, name string) bool {
	return c.has(name, s.cluster.get(name).UID)
}

func (s scenario) part(name, part string) lifecycle.Part {
	s.t.Helper()
	for _, p := range s.record(name).Parts {
		if p.Name == part {
			return p
		}
	}
	require.FailNow(s.t, "no such part", part)
	return lifecycle.Part{}
}

// unhandled describes the events that a stuck client has read.
func unhandled(c *modelClient) []string {
	var events []string
	for _, event := range c.inbox {
		events = append(events, fmt.Sprint(event.Type, " ", event.Namespace.UID))
	}
	return events
}

// failAll makes a stuck client answer what it has read with an error.
func (s scenario) failAll(c *modelClient, failure string) {
	c.stuck = false
	s.serve(c, failure)
	c.stuck = true
}

func (s scenario) noticed(kind lifecycle.NoticeKind) int {
	n := 0
	for _, notice := range s.notices {
		n += count(notice.Kind == kind)
	}
	return n
}
