package delivery

import "slices"

const (
	// maxBatch bounds the work of one call to Next.
	maxBatch = 256
	// routineWindow is how many routine events a stream has in flight, which leaves
	// the client room for a new tenant.
	routineWindow = 16
)

// EventType is what an event asks of a subscriber.
type EventType uint8

// The types of Event.
const (
	noEvent EventType = iota
	EventAdd
	EventResync
	EventRemove
)

func (e EventType) String() string { return [...]string{"none", "add", "resync", "remove"}[e] }

// Event asks one part of a subscriber to act on one namespace.
type Event struct {
	ID   uint64
	Type EventType
	Part string
	// A REMOVE has only the name and the UID, and where to sweep if there is to be a sweep.
	Namespace *Offer
}

// Batch is what to send next on a stream.
type Batch struct {
	Events []Event
	// Synced is true on the one batch that completes the initial difference.
	Synced bool
}

type sentEvent struct {
	item
	offer   *Offer
	routine bool
}

// Next returns a stream's next events, and counts them as sent.
func (d *Dispatcher) Next(id StreamID) (batch Batch) {
	s := d.streamByID[id]
	if s == nil {
		return batch
	}
	for next, ok := s.next(); ok && len(batch.Events) < maxBatch; next, ok = s.next() {
		batch.Events = append(batch.Events, d.send(next))
	}
	if _, more := s.urgent.first(); !s.synced && !more && (d.awaited == nil || d.awaited[s.component.stage] == 0) {
		s.synced, batch.Synced = true, true
	}
	s.woken = false
	d.wakeIfDue(s)
	return batch
}

func (s *stream) next() (item, bool) {
	if len(s.inFlight) >= MaxNamespaces*len(s.receivers) {
		// A subscriber that reads and never answers must not grow for ever.
		return item{}, false
	}
	if next, ok := s.urgent.first(); ok || s.routineInFlight >= routineWindow {
		return next, ok
	}
	return s.routine.first()
}

func (d *Dispatcher) wakeIfDue(s *stream) {
	if _, due := s.next(); due {
		d.wake(s)
	}
}

func (d *Dispatcher) send(next item) Event {
	e, r, s := next.entry, next.receiver, next.receiver.stream
	st := e.standing(r)
	due, sent := d.dueEvent(e, r, st), sentEvent{item: next, routine: st.activity == queuedRoutine}
	switch due {
	case EventAdd:
		st.activity, st.has, sent.offer = sentAdd, e.bare, d.offer(e, s.component)
	case EventResync:
		st.activity, sent.offer = sentResync, d.offer(e, s.component)
	default:
		st.activity, sent.offer = sentRemove, e.bare
		if st.has != nil {
			st.has = e.withoutVersion(st.has)
			sent.offer = st.has
		}
		if s.hello.Sweeps && sent.offer == e.bare && e.target.Action.sweeps() && slices.Contains(e.target.Bound, s.component.Name) {
			st.activity, sent.offer = sentSweep, &Offer{Name: e.name, UID: e.target.UID, AccessNamespaces: d.offer(e, s.component).AccessNamespaces}
		}
	}
	st.resync = 0

	if len(s.inFlight) == 0 {
		s.inFlight, s.silentSince = map[uint64]sentEvent{}, d.timers.Now
	}
	s.lastEvent++
	s.inFlight[s.lastEvent] = sent
	s.routineInFlight += count(sent.routine)
	d.review(e, r)
	if s.role == observer {
		d.answer(s, Ack{ID: s.lastEvent})
	}
	d.watchSilence(s)
	return Event{ID: s.lastEvent, Type: due, Part: r.name, Namespace: sent.offer}
}

// Resync makes those that have a name repeat their work, and ends their backoff. An
// empty component means all.
func (d *Dispatcher) Resync(name, component string, urgency Urgency) {
	d.eachStanding(name, func(e *entry, r *receiver, st *standing) {
		if component != "" && r.stream.component.Name != component {
			return
		}
		if f := e.failureOf(r); f != nil {
			f.retry.Stop()
		}
		if st.has != nil {
			st.resync = max(st.resync, urgency)
		}
	})
}

// LastStream returns the newest stream's id, for a later call to Verify.
func (d *Dispatcher) LastStream() StreamID { return d.lastStream }

// Verify reports which UID, if any, is really wanted under a name, so that others
// can be removed. Streams after last may have something newer than that answer.
func (d *Dispatcher) Verify(name string, wanted UID, last StreamID) {
	d.eachStanding(name, func(_ *entry, r *receiver, st *standing) {
		if st.note == notVerified && r.stream.id <= last && st.has.UID != wanted {
			st.note = noNote
		}
	})
}

func (d *Dispatcher) eachStanding(name string, change func(*entry, *receiver, *standing)) {
	e := d.entryByName[name]
	if e == nil {
		return
	}
	for _, s := range d.streams {
		for _, r := range s.receivers {
			if st := e.standing(r); st != nil {
				change(e, r, st)
				d.review(e, r)
			}
		}
	}
}
