package lifecycle

import "slices"

// holding is what one feed has of one name. It exists while the feed holds the
// name or is due to be offered it.
type holding struct {
	feed   *feed
	tenant *tenant
	// uid is the namespace that the feed has begun to add and not finished removing.
	uid UID
	// version is the one last acknowledged; empty after a failure or a REMOVE.
	version string
	// judged is true once a record or a lookup has spoken for uid. Until then it
	// may be newer than our view, and must not be removed.
	judged bool
	// resync is how soon a requested resync is due.
	resync Priority
	sent   sentEvent
	// failure is the last answer, if that was an error.
	failure *failure

	standing standing
	// queued is the dirty queue that holds it, between previous and next.
	queued         Priority
	previous, next *holding
}

// sentEvent is the event in flight; id is zero if there is none.
type sentEvent struct {
	id       uint64
	offer    *Offer
	typ      EventType
	priority Priority
}

type failure struct {
	text     string
	ofRemove bool
	// count is how many answers in a row were errors.
	count int
	retry *timer
}

// standing is what a holding adds to its tenant's counts. At most one of
// serving, failed and stalled is set.
type standing struct {
	holds, serving, failed, stalled bool
	doubted, resyncing              bool
}

func (f *feed) holding(t *tenant) *holding {
	h := f.holdings[t]
	if h == nil {
		h = &holding{feed: f, tenant: t}
		f.holdings[t] = h
		t.holdings++
	}
	return h
}

// offeredTo reports whether a component should hold the tenant.
func (t *tenant) offeredTo(c *component) bool {
	return t.step.kept() && c.stage < t.opened && slices.Contains(t.bound, c.Name)
}

// dueEvent is what a holding needs next, if anything.
func (m *Machine) dueEvent(h *holding) EventType {
	t, c := h.tenant, h.feed.stream.component
	switch {
	case h.uid != "" && h.uid != t.uid && !h.judged:
		return noEvent
	case h.uid != "" && (h.uid != t.uid || m.withdrawnFrom(t, c)):
		return EventRemove
	case !t.offeredTo(c):
		return noEvent
	case h.uid == "":
		return EventAdd
	case h.resync != notDue || m.outdated(h):
		return EventResync
	default:
		return noEvent
	}
}

// outdated ignores the version while the tenant is unselected, so that a
// dropped label causes no event even across a restart.
func (m *Machine) outdated(h *holding) bool {
	t := h.tenant
	return h.version == "" || (t.step == stepSelected && h.version != m.offer(t, h.feed.stream.component).Version)
}

func (m *Machine) reviewAll(t *tenant) {
	m.touch(t)
	for _, s := range m.streams {
		m.reviewStream(s, t)
	}
}

func (m *Machine) reviewStream(s *stream, t *tenant) {
	offered := t.offeredTo(s.component)
	for _, f := range s.feeds {
		if h := f.holdings[t]; h != nil {
			m.review(h)
		} else if offered {
			m.review(f.holding(t))
		}
	}
}

// review brings a holding's place in the queues and tallies up to date. It must
// follow every change to anything that dueEvent reads.
func (m *Machine) review(h *holding) {
	t, s := h.tenant, h.feed.stream
	if h.uid != "" && h.uid == t.uid {
		h.judged = true
	}
	due := m.dueEvent(h)
	if h.uid == "" && due == noEvent {
		m.discard(h)
		return
	}
	if h.failure != nil && (h.failure.ofRemove != (due == EventRemove) || s.observer) {
		m.clearFailure(h)
	}
	m.enqueue(h, m.priorityOf(h, due))

	current := h.uid != "" && h.uid == t.uid
	next := standing{
		holds:     h.uid != "",
		serving:   current && h.version != "" && due != EventRemove,
		failed:    h.failure != nil,
		doubted:   h.uid != "" && !current && !h.judged,
		resyncing: (h.resync != notDue && due == EventResync) || h.sent.typ == EventResync,
	}
	next.stalled = s.timedOut && !next.serving && !next.failed && (due != noEvent || h.sent.id != 0)
	m.restand(h, next)
}

func (m *Machine) priorityOf(h *holding, due EventType) Priority {
	switch {
	case due == noEvent || h.sent.id != 0 || (h.failure != nil && h.failure.retry.pending()):
		return notDue
	case h.resync == Urgent:
		return Urgent
	case h.failure != nil || (due == EventResync && !m.outdated(h)):
		return Background
	default:
		return Urgent
	}
}

func (m *Machine) enqueue(h *holding, p Priority) {
	if p == h.queued {
		return
	}
	s := h.feed.stream
	if h.queued != notDue {
		s.dirty[h.queued].remove(h)
	}
	if h.queued = p; p != notDue {
		s.dirty[p].push(h)
		m.wake(s)
	}
}

func (m *Machine) restand(h *holding, next standing) {
	before, t := h.standing, h.tenant
	if next == before {
		return
	}
	h.standing = next
	t.doubts += count(next.doubted) - count(before.doubted)
	t.resyncs += count(next.resyncing) - count(before.resyncing)
	if p := h.feed.part; p != nil {
		tally := t.tally(p)
		tally.holders += count(next.holds) - count(before.holds)
		tally.serving += count(next.serving) - count(before.serving)
		tally.failed += count(next.failed) - count(before.failed)
		tally.stalled += count(next.stalled) - count(before.stalled)
	}
	m.touch(t)
}

func (m *Machine) clearFailure(h *holding) {
	if h.failure != nil {
		m.stop(h.failure.retry)
		h.failure = nil
	}
}

func (m *Machine) discard(h *holding) {
	m.clearFailure(h)
	m.enqueue(h, notDue)
	m.restand(h, standing{})
	delete(h.feed.holdings, h.tenant)
	h.tenant.holdings--
	m.touch(h.tenant)
}

// holdingQueue is a set of holdings in the order of their arrival. It links the
// holdings themselves, so it cannot outgrow them however slow its stream is.
type holdingQueue struct{ first, last *holding }

func (q *holdingQueue) push(h *holding) {
	if h.previous = q.last; q.last == nil {
		q.first = h
	} else {
		q.last.next = h
	}
	q.last = h
}

func (q *holdingQueue) remove(h *holding) {
	if h.previous == nil {
		q.first = h.next
	} else {
		h.previous.next = h.next
	}
	if h.next == nil {
		q.last = h.previous
	} else {
		h.next.previous = h.previous
	}
	h.previous, h.next = nil, nil
}
