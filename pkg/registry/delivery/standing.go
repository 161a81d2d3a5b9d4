package delivery

import "slices"

// standing is what one receiver has of one name. There may be millions, so it is
// kept to 16 bytes, and what is rare lives in the entry or the stream.
type standing struct {
	// has is what the receiver has begun to add and not finished removing. It has
	// a version only while the last call for it succeeded.
	has      *Offer
	receiver uint32
	activity activity
	note     note
	// resync is how soon a requested RESYNC is due.
	resync Urgency
	// facts has a bit for each fact that it was last counted under.
	facts uint8
}

// activity is where a standing's next event is.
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

// fact is something that standings are counted by.
type fact uint8

const (
	having fact = iota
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

// tally counts the standings of one part's replicas.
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
	return slices.BinarySearchFunc(e.standings, r.id, func(st standing, id uint32) int { return int(st.receiver) - int(id) })
}

// standing returns a receiver's standing, or nil. The pointer is good until the next review.
func (e *entry) standing(r *receiver) *standing {
	if at, found := e.find(r); found {
		return &e.standings[at]
	}
	return nil
}

// dueEvent is the difference between a standing and the target.
func (d *Dispatcher) dueEvent(e *entry, r *receiver, st *standing) EventType {
	c := r.stream.component
	switch {
	case st.note == notVerified:
		return noEvent
	case st.has != nil && (st.has.UID != e.target.UID || d.withdrawnFrom(e, c)):
		return EventRemove
	case r.stream.hello.Sweeps && st.note != swept && e.target.Action.sweeps() && e.target.UID != "" && d.withdrawnFrom(e, c):
		return EventRemove
	case !e.offeredTo(c):
		return noEvent
	case st.has == nil:
		return EventAdd
	case st.resync != 0 || d.outdated(e, r, st):
		return EventResync
	default:
		return noEvent
	}
}

func (d *Dispatcher) outdated(e *entry, r *receiver, st *standing) bool {
	return st.has.Version == "" || (!e.target.Frozen && st.has.Version != d.offer(e, r.stream.component).Version)
}

// activityFor picks the queue for a standing's due event.
func (d *Dispatcher) activityFor(e *entry, r *receiver, st *standing, due EventType) activity {
	failure := e.failureOf(r)
	switch {
	case st.activity >= sentAdd:
		return st.activity
	case due == noEvent || (failure != nil && failure.retry.Pending()):
		return idle
	case st.resync == Urgent:
		return queuedUrgent
	case e.target.UID == "" || (st.has == nil && e.target.Action == Withdrawn):
		// No tenant waits for these, and one new stream can bring thousands.
		return queuedRoutine
	case failure == nil && due == EventResync && !d.outdated(e, r, st):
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

// review makes, queues, counts or drops a standing. It must follow every change to
// anything that dueEvent reads.
func (d *Dispatcher) review(e *entry, r *receiver) {
	at, found := e.find(r)
	if !found {
		if d.dueEvent(e, r, &standing{}) == noEvent {
			return
		}
		e.standings = slices.Insert(e.standings, at, standing{receiver: r.id})
	}
	st, s := &e.standings[at], r.stream
	current := st.has != nil && st.has.UID == e.target.UID
	if (st.note == notVerified && current) || (st.note == swept && !e.target.Action.sweeps()) {
		st.note = noNote
	}
	due := d.dueEvent(e, r, st)
	if f := e.failureOf(r); f != nil && (f.ofRemove != (due == EventRemove) || s.role == observer) {
		e.clearFailure(r)
	}
	if next := d.activityFor(e, r, st, due); next != st.activity {
		if st.activity = next; next != idle {
			s.queue(next).push(e, r)
			d.wake(s)
		}
	}
	if st.has == nil && st.note == noNote && st.activity == idle && due == noEvent {
		d.discard(e, r)
		return
	}

	facts := having.when(st.has != nil || due == EventRemove) | pending.when(st.activity != idle) |
		unverified.when(st.note == notVerified) | sweeping.when(st.activity == sentSweep && !s.timedOut) |
		resyncing.when((st.resync != 0 && due == EventResync) || st.activity == sentResync)
	switch {
	case e.failureOf(r) != nil:
		facts |= failed.bit()
	case current && st.has.Version != "" && due != EventRemove:
		facts |= serving.bit()
	default:
		facts |= timedOut.when(s.timedOut && st.activity != idle)
	}
	d.recount(e, r, st, facts)
}

func (d *Dispatcher) recount(e *entry, r *receiver, st *standing, facts uint8) {
	if facts == st.facts {
		return
	}
	e.total.replace(st.facts, facts)
	r.stream.total.replace(st.facts, facts)
	if r.stream.role == replica {
		at := slices.IndexFunc(e.tallies, func(t tally) bool { return t.part == r.part })
		if at < 0 {
			at, e.tallies = len(e.tallies), append(e.tallies, tally{part: r.part})
		}
		if e.tallies[at].counts.replace(st.facts, facts); e.tallies[at].counts == (counts{}) {
			e.tallies = slices.Delete(e.tallies, at, at+1)
		}
	}
	st.facts = facts
	if !d.connecting {
		d.config.OnChange(e.name)
	}
}

func (d *Dispatcher) discard(e *entry, r *receiver) {
	if at, found := e.find(r); found {
		d.recount(e, r, &e.standings[at], 0)
		e.standings = slices.Delete(e.standings, at, at+1)
		d.config.OnChange(e.name)
	}
}
