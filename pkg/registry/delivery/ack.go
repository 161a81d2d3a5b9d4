package delivery

import (
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// Ack answers an event.
type Ack struct {
	ID uint64
	// Error is empty if the event was handled.
	Error string
}

// Retraction says that one part no longer serves a namespace that it has.
type Retraction struct {
	Part, Name string
	UID        UID
	// Error makes it a failure. Without one it only asks for a RESYNC.
	Error string
}

// failure is a receiver's last answer, if that was an error.
type failure struct {
	receiver *receiver
	text     string
	ofRemove bool
	// count is how many answers in a row were errors.
	count int
	retry *timers.Timer
}

// Acknowledge applies a stream's answers. An unknown id is ignored.
func (d *Dispatcher) Acknowledge(id StreamID, acks []Ack) {
	s := d.streamByID[id]
	if s == nil {
		return
	}
	unanswered := len(s.inFlight)
	for _, ack := range acks {
		d.answer(s, ack)
	}
	if len(s.inFlight) < unanswered {
		s.silentSince = d.timers.Now
		d.setTimedOut(s, false)
		d.watchSilence(s)
		d.wakeIfDue(s)
	}
}

func (d *Dispatcher) answer(s *stream, ack Ack) {
	sent, ok := s.inFlight[ack.ID]
	if !ok {
		return
	}
	if delete(s.inFlight, ack.ID); len(s.inFlight) == 0 {
		// A map never shrinks, and the initial difference made this one large.
		s.inFlight = nil
	}
	s.routineInFlight -= count(sent.routine)
	e, r := sent.entry, sent.receiver
	st := e.standing(r)
	removed := st.activity >= sentRemove
	st.activity = idle
	switch {
	case ack.Error != "":
		d.fail(e, r, removed, ack.Error)
	case removed:
		e.clearFailure(r)
		if st.has = nil; s.hello.Sweeps && sent.offer.UID == e.target.UID {
			st.note = swept
		}
	default:
		e.clearFailure(r)
		st.has = sent.offer
	}
	d.review(e, r)
}

// Retract applies a stream's retractions. One of a namespace that the part does
// not have is ignored.
func (d *Dispatcher) Retract(id StreamID, retractions []Retraction) {
	s := d.streamByID[id]
	for _, retraction := range retractions {
		e := d.entryByName[retraction.Name]
		if s == nil || e == nil || s.receiver(retraction.Part) == nil {
			continue
		}
		r := s.receiver(retraction.Part)
		if st := e.standing(r); st != nil && st.has != nil && st.has.UID == retraction.UID {
			if st.has = e.withoutVersion(st.has); retraction.Error != "" {
				d.fail(e, r, d.dueEvent(e, r, st) == EventRemove, retraction.Error)
			}
			d.review(e, r)
		}
	}
}

func (d *Dispatcher) fail(e *entry, r *receiver, ofRemove bool, errorText string) {
	f := e.failureOf(r)
	if f == nil {
		f = &failure{receiver: r}
		e.failures = append(e.failures, f)
	}
	f.text, f.ofRemove = text.Cut(errorText, MaxErrorBytes), ofRemove
	f.count++
	f.retry.Stop()
	f.retry = d.timers.After(d.timers.Backoff(f.count), func() { d.review(e, r) })
	if st := e.standing(r); st.has != nil {
		st.has = e.withoutVersion(st.has)
	}
	d.config.OnFailure(e.name, r.part.name, f.text)
	d.config.OnChange(e.name)
}

func (e *entry) failureOf(r *receiver) *failure {
	if at := slices.IndexFunc(e.failures, func(f *failure) bool { return f.receiver == r }); at >= 0 {
		return e.failures[at]
	}
	return nil
}

func (e *entry) clearFailure(r *receiver) {
	e.dropFailures(func(f *failure) bool { return f.receiver == r })
}

// dropFailures reports whether any matched.
func (e *entry) dropFailures(matches func(*failure) bool) bool {
	before := len(e.failures)
	e.failures = slices.DeleteFunc(e.failures, func(f *failure) bool {
		if matches(f) {
			f.retry.Stop()
			return true
		}
		return false
	})
	return len(e.failures) < before
}

// watchSilence times a stream out once it has left events unanswered, with no
// ack at all, for the ack timeout.
func (d *Dispatcher) watchSilence(s *stream) {
	if len(s.inFlight) == 0 || s.timedOut || s.ackDeadline.Pending() {
		return
	}
	if left := s.silentSince.Add(d.config.AckTimeout).Sub(d.timers.Now); left > 0 {
		s.ackDeadline = d.timers.After(left, func() { d.watchSilence(s) })
	} else {
		d.setTimedOut(s, true)
	}
}

func (d *Dispatcher) setTimedOut(s *stream, timedOut bool) {
	if s.timedOut != timedOut {
		s.timedOut = timedOut
		for _, e := range d.entries {
			d.reviewStream(e, s)
		}
	}
}
