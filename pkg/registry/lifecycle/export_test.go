package lifecycle

import (
	"fmt"
	"maps"
	"slices"
)

// Served reports whether a name is given to the components, with REMOVE not begun.
func (m *Machine) Served(name string) bool {
	t := m.tenants[name]
	return t != nil && t.served()
}

// InSuspension tells a suspension from a removal, which are both DEREGISTERING.
func (m *Machine) InSuspension(name string) bool {
	t := m.tenants[name]
	return t != nil && t.in(suspension)
}

// Size counts the names that the machine keeps, and one more if a timer is pending.
func (m *Machine) Size() int {
	_, pending := m.Deadline()
	return len(m.tenants) + count(pending)
}

// Audit recounts what the machine keeps as it goes, and names the first difference.
func (m *Machine) Audit() error {
	var admittedNow, braked, records int
	for _, t := range m.tenants {
		admittedNow += count(t.in(admitted))
		braked += count(t.countedByBrake())
		records += count(t.state != stateNone)
	}
	if admittedNow != m.admitted || braked != m.totals.braked || records != len(m.records) {
		return fmt.Errorf("counted %d admitted, %d braked and %d records, but there are %d, %d and %d",
			m.admitted, m.totals.braked, len(m.records), admittedNow, braked, records)
	}
	return nil
}

// PhaseChanges lists every change of phase that the table allows.
func PhaseChanges() [][2]Phase {
	changes := map[[2]Phase]bool{}
	for _, step := range transitions {
		for _, from := range step.from {
			if phaseOf[from] != phaseOf[step.to] {
				changes[[2]Phase{phaseOf[from], phaseOf[step.to]}] = true
			}
		}
	}
	return slices.Collect(maps.Keys(changes))
}

// RevokeNow tries a step that no state of a served tenant allows.
func (m *Machine) RevokeNow(name string) { m.move(m.tenants[name], onRevoked) }
