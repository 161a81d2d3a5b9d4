package delivery

import "slices"

// holding is what one receiver has of one name. There may be millions, so it is
// kept to 16 bytes, and what is rare lives in the entry or the stream.
type holding struct {
	// held is what the receiver has begun to add and not finished removing. It has
	// a version only while the last call for it succeeded.
	held     *Offer
	receiver uint32
	activity activity
	note     note
	// resync is how soon a requested RESYNC is due.
	resync Urgency
	// facts has a bit for each fact that it was last counted under.
	facts uint8
}

// activity is where a holding's next event is.
type activity uint8

const (
	idle activity = iota
	queuedRoutine
	queuedUrgent
	sentAdd
	sentResync
	sentRemove
	// sentSweep is a REMOVE that also has the subscriber delete leftovers.
	sentSweep
)

type note uint8

const (
	noNote note = iota
	// notVerified came in an inventory with a UID that the Target never had. It may
	// be newer than the Target, so only Verify lets it be removed.
	notVerified
	// swept has answered the REMOVE of the present withdrawal.
	swept
)

// Urgency is how soon a requested RESYNC is sent.
type Urgency uint8

// Routine events go a few at a time, so that they never delay Urgent ones.
const (
	Routine Urgency = iota + 1
	Urgent
)

// fact is something that holdings are counted by.
type fact uint8

const (
	holds fact = iota
	pending
	// At most one of serving, failed and timedOut is true.
	serving
	failed
	timedOut
	unverified
	resyncing
	sweeping
	factCount
)

func (f fact) bit() uint8 { return 1 << f }

func (f fact) when(yes bool) uint8 {
	if yes {
		return f.bit()
	}
	return 0
}

type counts [factCount]int32

func (c *counts) replace(before, after uint8) {
	for f := range factCount {
		c[f] += int32(after>>f&1) - int32(before>>f&1)
	}
}

// tally counts the holdings of one part's replicas.
type tally struct {
	part   *part
	counts counts
}

func (e *entry) countsOf(p *part) counts {
	for _, t := range e.tallies {
		if t.part == p {
			return t.counts
		}
	}
	return counts{}
}

func (e *entry) find(r *receiver) (int, bool) {
	return slices.BinarySearchFunc(e.holdings, r.id, func(h holding, id uint32) int { return int(h.receiver) - int(id) })
}

// holding returns a receiver's holding, or nil. The pointer is good until the next review.
func (e *entry) holding(r *receiver) *holding {
	if at, found := e.find(r); found {
		return &e.holdings[at]
	}
	return nil
}

// dueEvent is the difference between a holding and the target.
func (d *Dispatcher) dueEvent(e *entry, r *receiver, h *holding) EventType {
	c := r.stream.component
	switch {
	case h.note == notVerified:
		return noEvent
	case h.held != nil && (h.held.UID != e.target.UID || d.withdrawnFrom(e, c)):
		return EventRemove
	case r.stream.hello.Sweeps && h.note != swept && e.target.Action.sweeps() && e.target.UID != "" && d.withdrawnFrom(e, c):
		return EventRemove
	case !e.offeredTo(c):
		return noEvent
	case h.held == nil:
		return EventAdd
	case h.resync != 0 || d.outdated(e, r, h):
		return EventResync
	default:
		return noEvent
	}
}

func (d *Dispatcher) outdated(e *entry, r *receiver, h *holding) bool {
	return h.held.Version == "" || (!e.target.Frozen && h.held.Version != d.offer(e, r.stream.component).Version)
}

// activityFor picks the queue for a holding's due event.
func (d *Dispatcher) activityFor(e *entry, r *receiver, h *holding, due EventType) activity {
	failure := e.failureOf(r)
	switch {
	case h.activity >= sentAdd:
		return h.activity
	case due == noEvent || (failure != nil && failure.retry.Pending()):
		return idle
	case h.resync == Urgent:
		return queuedUrgent
	case e.target.UID == "" || (h.held == nil && e.target.Action == Withdrawn):
		// No tenant waits for these, and one new stream can bring thousands.
		return queuedRoutine
	case failure == nil && due == EventResync && !d.outdated(e, r, h):
		// A retry is not routine: calls that hang would fill the routine window, and
		// keep a tenant that has recovered waiting for minutes.
		return queuedRoutine
	default:
		return queuedUrgent
	}
}

func (d *Dispatcher) reviewAll(e *entry) {
	for _, s := range d.streams {
		d.reviewStream(e, s)
	}
}

func (d *Dispatcher) reviewStream(e *entry, s *stream) {
	for _, r := range s.receivers {
		d.review(e, r)
	}
}

// review makes, queues, counts or drops a holding. It must follow every change to
// anything that dueEvent reads.
func (d *Dispatcher) review(e *entry, r *receiver) {
	at, found := e.find(r)
	if !found {
		if d.dueEvent(e, r, &holding{}) == noEvent {
			return
		}
		e.holdings = slices.Insert(e.holdings, at, holding{receiver: r.id})
	}
	h, s := &e.holdings[at], r.stream
	current := h.held != nil && h.held.UID == e.target.UID
	if (h.note == notVerified && current) || (h.note == swept && !e.target.Action.sweeps()) {
		h.note = noNote
	}
	due := d.dueEvent(e, r, h)
	if f := e.failureOf(r); f != nil && (f.ofRemove != (due == EventRemove) || s.role == observer) {
		e.clearFailure(r)
	}
	if next := d.activityFor(e, r, h, due); next != h.activity {
		if h.activity = next; next != idle {
			s.queue(next).push(e, r)
			d.wake(s)
		}
	}
	if h.held == nil && h.note == noNote && h.activity == idle && due == noEvent {
		d.discard(e, r)
		return
	}

	facts := holds.when(h.held != nil || due == EventRemove) | pending.when(h.activity != idle) |
		unverified.when(h.note == notVerified) | sweeping.when(h.activity == sentSweep && !s.timedOut) |
		resyncing.when((h.resync != 0 && due == EventResync) || h.activity == sentResync)
	switch {
	case e.failureOf(r) != nil:
		facts |= failed.bit()
	case current && h.held.Version != "" && due != EventRemove:
		facts |= serving.bit()
	default:
		facts |= timedOut.when(s.timedOut && h.activity != idle)
	}
	d.recount(e, r, h, facts)
}

func (d *Dispatcher) recount(e *entry, r *receiver, h *holding, facts uint8) {
	if facts == h.facts {
		return
	}
	e.total.replace(h.facts, facts)
	r.stream.total.replace(h.facts, facts)
	if r.stream.role == replica {
		at := slices.IndexFunc(e.tallies, func(t tally) bool { return t.part == r.part })
		if at < 0 {
			at, e.tallies = len(e.tallies), append(e.tallies, tally{part: r.part})
		}
		if e.tallies[at].counts.replace(h.facts, facts); e.tallies[at].counts == (counts{}) {
			e.tallies = slices.Delete(e.tallies, at, at+1)
		}
	}
	h.facts = facts
	if !d.connecting {
		d.config.OnChange(e.name)
	}
}

func (d *Dispatcher) discard(e *entry, r *receiver) {
	if at, found := e.find(r); found {
		d.recount(e, r, &e.holdings[at], 0)
		e.holdings = slices.Delete(e.holdings, at, at+1)
		d.config.OnChange(e.name)
	}
}
