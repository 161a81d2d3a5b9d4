package lifecycle

import "time"

// Lookup asks for one Namespace from the API server itself, not from a cache.
type Lookup struct {
	Name string
	// lastStream is the newest stream whose inventory the answer may judge. A
	// later one may hold a namespace that is newer than the answer.
	lastStream StreamID
}

func (m *Machine) lookupDue(t *tenant) Priority {
	switch {
	case t.confirmation == confirmationWanted:
		return t.tasks[TaskLookup].priority()
	case t.doubts > 0:
		return Background
	default:
		return notDue
	}
}

// BeginLookup starts a TaskLookup. If it returns true, FinishLookup must follow.
func (m *Machine) BeginLookup(name string) (Lookup, bool) {
	t, ok := m.begin(name, TaskLookup, m.lookupDue)
	if ok && t.confirmation == confirmationWanted {
		t.confirmation = confirmationAsked
	}
	return Lookup{Name: name, lastStream: m.lastStream}, ok
}

// FinishLookup reports the live Namespace, which has no UID if it does not
// exist. The answer only permits or forbids a removal: it is not an
// observation, since it may be ahead of those still to come.
func (m *Machine) FinishLookup(now time.Time, lookup Lookup, live Namespace, err error) {
	m.now = now
	defer m.settle()

	// A namespace that is wanted after all means that our view is behind.
	t := m.finish(lookup.Name, TaskLookup, err != nil || live.wanted())
	if err == nil {
		m.resolveDoubts(t, lookup, live)
	}
	if t.confirmation != confirmationAsked {
		return
	}
	switch {
	case err != nil:
		t.confirmation = confirmationWanted
	case live.wanted() && t.step == stepGrace:
		m.unselect(t)
	case live.wanted():
		t.confirmation = confirmationWanted
	case t.step == stepRevoking:
		t.confirmation = confirmed
	default:
		m.beginRemoval(t)
	}
}

func (m *Machine) resolveDoubts(t *tenant, lookup Lookup, live Namespace) {
	if t.doubts == 0 {
		return
	}
	for h := range m.holdingsOf(t) {
		stillWanted := live.wanted() && live.UID == h.uid
		if h.standing.doubted && h.feed.stream.id <= lookup.lastStream && !stillWanted {
			h.judged = true
			m.review(h)
		}
	}
}
