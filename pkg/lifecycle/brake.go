package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// BrakeTrips reports whether so many served namespaces are unselected together
// that a mistake is likelier than a wish: at least three, and over half.
func BrakeTrips(unselected, served int) bool {
	return unselected >= 3 && 2*unselected > served
}

// NotHeldError refuses an approval.
type NotHeldError struct {
	// Names are those whose removal is not held.
	Names []string
}

func (e NotHeldError) Error() string {
	return "no removal is held for " + strings.Join(e.Names, ", ")
}

// applyBrake holds every served tenant in its grace, if the brake or the
// strategy says so.
func (m *Machine) applyBrake() {
	census := &m.census
	if len(census.inGrace) == 0 {
		return
	}
	why := "the removal strategy is track-only"
	if !m.config.TrackOnly {
		unselected := len(census.inGrace) + len(census.held)
		if !BrakeTrips(unselected, census.served) {
			return
		}
		why = fmt.Sprintf("%d of %d served namespaces are unselected together", unselected, census.served)
	}
	for _, name := range slices.Sorted(maps.Keys(census.inGrace)) {
		t := m.tenants[name]
		m.enter(t, stepHeld)
		m.notify(t, Notice{Kind: NoticeHeld, Detail: why})
	}
}

// Approve lets the named removals go ahead, and returns the names sorted. If
// one is not held, it releases none and returns a NotHeldError.
func (m *Machine) Approve(now time.Time, names []string) ([]string, error) {
	m.now = now
	defer m.settle()

	names = slices.Compact(slices.Sorted(slices.Values(names)))
	notHeld := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return m.census.held[name] })
	if len(notHeld) > 0 {
		return nil, NotHeldError{Names: notHeld}
	}
	for _, name := range names {
		t := m.tenants[name]
		m.enter(t, stepGrace)
		t.approved = true
		m.requireConfirmation(t)
	}
	return names, nil
}
