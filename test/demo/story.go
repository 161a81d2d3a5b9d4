package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// story prints what the registry and the components do, in order of time.
type story struct {
	t          rig.T
	in         *rig.Install
	components []*rig.Component
	// seen counts each component's events so far, and phases has each tenant's last.
	seen   map[*rig.Component]int
	phases map[string]nsregistryv1.Phase
}

type line struct {
	at        time.Time
	who, what string
}

// skip leaves what has happened so far untold.
func (s *story) skip() { s.news() }

// tell prints until every component has had an event for a tenant, and the
// tenant has reached a phase.
func (s *story) tell(tenant, event string, phase nsregistryv1.Phase) {
	s.in.Await(tenant+" to reach "+phase.String(), func() error {
		s.print()
		if s.phases[tenant] != phase {
			return fmt.Errorf("it is in %s", s.phases[tenant])
		}
		return nil
	})
	for _, c := range s.components {
		c.AwaitEvent(event, tenant)
	}
	s.print()
}

// follow prints until the demo ends.
func (s *story) follow() {
	for tick := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-s.t.Context().Done():
			return
		case <-tick:
			s.print()
		}
	}
}

func (s *story) print() {
	for _, l := range s.news() {
		fmt.Printf("%s  %-10s  %s\n", l.at.Local().Format("15:04:05.000"), l.who, l.what)
	}
}

func (s *story) news() []line {
	var lines []line
	records, err := s.in.Admin.ListNamespaces(s.t.Context(), &nsregistryv1.ListNamespacesRequest{})
	rig.Must(s.t, err)
	for _, record := range records.GetNamespaces() {
		if s.phases[record.GetName()] != record.GetPhase() {
			s.phases[record.GetName()] = record.GetPhase()
			what := record.GetName() + " is " + strings.TrimPrefix(record.GetPhase().String(), "PHASE_")
			lines = append(lines, line{record.GetUpdatedAt().AsTime(), "registry", what})
		}
	}
	verbs := map[string]string{"object-added": "sees", "object-updated": "sees a change to", "object-deleted": "no longer sees"}
	for _, c := range s.components {
		events := rig.Events(c.Process)
		for _, event := range events[s.seen[c]:] {
			if verb := verbs[event.Event]; verb != "" {
				lines = append(lines, line{event.Time, event.Component, fmt.Sprintf("%s the Function %s/%s", verb, event.Namespace, event.Name)})
			}
		}
		s.seen[c] = len(events)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	return lines
}
