package lifecycle

import "fmt"

// Served reports whether a name is released to components, with REMOVE not begun.
func (m *Machine) Served(name string) bool {
	t := m.tenants[name]
	return t != nil && t.served()
}

// Size counts all that the machine keeps for tenants.
func (m *Machine) Size() int { return len(m.tenants) + len(m.timers) }

// Audit recounts what the machine keeps as it goes, and names the first difference.
func (m *Machine) Audit() error {
	admitted, served := 0, 0
	for _, t := range m.sorted {
		admitted += count(t.step.admitted())
		served += count(t.served())
		if err := m.auditTenant(t); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	if admitted != m.admitted || served != m.census.served || len(m.sorted) != len(m.tenants) {
		return fmt.Errorf("counted %d admitted and %d served, but there are %d and %d", m.admitted, m.census.served, admitted, served)
	}
	return nil
}

func (m *Machine) auditTenant(t *tenant) error {
	holdings, doubts, serving := 0, 0, 0
	for h := range m.holdingsOf(t) {
		holdings++
		doubts += count(h.standing.doubted)
		serving += count(h.standing.serving && h.feed.part != nil)
		if want := m.priorityOf(h, m.dueEvent(h)); want != h.queued {
			return fmt.Errorf("%s is queued at priority %d, not %d", h.feed.stream.instance(), h.queued, want)
		}
	}
	for _, tally := range t.tallies {
		serving -= tally.serving
	}
	if holdings != t.holdings || doubts != t.doubts || serving != 0 {
		return fmt.Errorf("off by %d holdings, %d doubts and %d serving", holdings-t.holdings, doubts-t.doubts, serving)
	}
	return nil
}
