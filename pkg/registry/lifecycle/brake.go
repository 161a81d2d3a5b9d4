package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// brake holds every pending loss when so many tenants lose something, now or
// within the brake's window, that a mistake is likelier than a wish.
type brake struct {
	// gone has the times of recent removals and suspensions, oldest first. Each
	// newly served tenant cancels one, so that turnover is not taken for a loss.
	gone []time.Time
	// losing is the count at the last look.
	losing int
	// informed is true once every tenant found at the start has had its first
	// attempt. Until then a mistake in the config has not shown its size.
	informed bool
}

// BrakeTrips reports whether so many tenants losing something together look like
// a mistake: at least three, and over half.
func BrakeTrips(losing, served int) bool { return losing >= 3 && 2*losing > served }

// NotHeldError refuses an approval.
type NotHeldError struct {
	// Names are those of which nothing is held.
	Names []string
}

func (e NotHeldError) Error() string {
	return "no removal is held for " + strings.Join(e.Names, ", ")
}

// HoldChangedError refuses an approval that was given for another kind of loss.
type HoldChangedError struct {
	Name           string
	Approved, Held Code
}

func (e HoldChangedError) Error() string {
	return fmt.Sprintf("the approval for %s is for %s, but it is now %s; look at it again, and approve that if you want it", e.Name, e.Approved, e.Held)
}

// countedByBrake reports whether the brake counts the tenant. One that was never served
// has nothing to lose, and a suspended one counts only when it would lose more.
func (t *tenant) countedByBrake() bool {
	return t.served() || (t.in(suspension) && t.loss.kind != noLoss)
}

func (t *tenant) holdable() bool {
	return t.countedByBrake() && t.loss.kind != noLoss && (t.loss.step == lossWaiting || t.loss.step == lossDue)
}

// countGone notes that a tenant's removal or suspension goes ahead.
func (m *Machine) countGone(t *tenant) {
	if t.holdable() {
		m.brake.gone = append(m.brake.gone, m.timers.Now)
	}
}

func (m *Machine) applyBrake() {
	b, totals := &m.brake, &m.totals
	if !b.informed && totals.awaited == 0 {
		b.informed = true
		for _, t := range m.records {
			m.touch(t)
		}
	}
	for len(b.gone) > 0 && m.timers.Now.Sub(b.gone[0]) >= m.config.Timing.BrakeWindow {
		b.gone = b.gone[1:]
	}
	losing, all := totals.losing+len(b.gone), totals.braked+len(b.gone)
	// Losses that come one after another must stop before half are gone, so for them
	// the total is lowered by one, which trips the brake at exactly half.
	creeping := losing > b.losing && losing > len(totals.holdable)+len(totals.held)
	if b.losing = losing; len(totals.holdable) == 0 || !BrakeTrips(losing, all-count(creeping)) {
		return
	}
	why := fmt.Sprintf("%d of %d served namespaces are unselected, suspended or losing objects together", losing, all)
	for _, name := range slices.Sorted(maps.Keys(totals.holdable)) {
		m.hold(m.tenants[name], why)
	}
}

func (m *Machine) hold(t *tenant, why string) {
	m.stepLoss(t, lossHeld)
	m.notify(t, Notice{Kind: NoticeHeld, Code: heldCodes[t.loss.kind], Detail: why})
}

// CheckHolds returns a HoldChangedError if a tenant is held for another reason than the given one.
func (m *Machine) CheckHolds(approved map[string]Code) error {
	for _, name := range slices.Sorted(maps.Keys(approved)) {
		if !m.totals.held[name] {
			continue // Approve refuses it.
		}
		if held := heldCodes[m.tenants[name].held()]; held != approved[name] {
			return HoldChangedError{Name: name, Approved: approved[name], Held: held}
		}
	}
	return nil
}

// Approve lets what is held for the named tenants go ahead, and returns the names
// sorted. If one has nothing held, it approves none and returns a NotHeldError.
func (m *Machine) Approve(now time.Time, names []string) ([]string, error) {
	m.timers.Now = now
	defer m.settle()

	names = slices.Compact(slices.Sorted(slices.Values(names)))
	notHeld := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return m.totals.held[name] })
	if len(notHeld) > 0 {
		return nil, NotHeldError{Names: notHeld}
	}
	// The operator has seen what went before.
	m.brake.gone = nil
	for _, name := range names {
		m.stepLoss(m.tenants[name], lossApproved)
	}
	return names, nil
}
