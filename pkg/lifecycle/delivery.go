package lifecycle

import (
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxBatch bounds the work of one call to Next.
const maxBatch = 256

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
	// Namespace has only a name and a UID in a REMOVE.
	Namespace *Offer
}

// Batch is what to send next on a stream.
type Batch struct {
	Events []Event
	// Synced is true on the one batch that completes the initial difference.
	Synced bool
}

// Empty reports whether there is nothing to send.
func (b Batch) Empty() bool { return len(b.Events) == 0 && !b.Synced }

// Ack answers an event.
type Ack struct {
	ID uint64
	// Error is empty if the event was handled.
	Error string
}

// Next returns a stream's next events, and counts them as sent.
func (m *Machine) Next(now time.Time, id StreamID) Batch {
	s := m.streamByID[id]
	if s == nil {
		return Batch{}
	}
	m.now = now
	defer m.settle()

	var batch Batch
	for h := m.nextDirty(s); h != nil && len(batch.Events) < maxBatch; h = m.nextDirty(s) {
		batch.Events = append(batch.Events, m.send(h))
	}
	if !s.synced && s.dirty[Urgent].first == nil && m.startedUp(s.component) {
		s.synced, batch.Synced = true, true
	}
	s.woken = false
	m.wakeIfDirty(s)
	return batch
}

func (m *Machine) nextDirty(s *stream) *holding {
	switch {
	case len(s.inFlight) >= MaxNamespaces*len(s.feeds):
		// A subscriber that reads and never answers must not grow for ever.
		return nil
	case s.dirty[Urgent].first != nil:
		return s.dirty[Urgent].first
	case s.inBackground < backgroundWindow:
		return s.dirty[Background].first
	default:
		return nil
	}
}

func (m *Machine) send(h *holding) Event {
	s, t := h.feed.stream, h.tenant
	s.lastEvent++
	h.sent = sentEvent{id: s.lastEvent, typ: m.dueEvent(h), priority: h.queued}
	if h.sent.typ == EventRemove {
		h.sent.offer, h.version = &Offer{Name: t.name, UID: h.uid}, ""
	} else {
		h.sent.offer, h.uid = m.offer(t, s.component), t.uid
	}
	h.resync = notDue
	event := Event{ID: h.sent.id, Type: h.sent.typ, Part: h.feed.name, Namespace: h.sent.offer}

	if len(s.inFlight) == 0 {
		s.silentSince = m.now
	}
	s.inFlight[event.ID] = h
	s.inBackground += count(h.sent.priority == Background)
	m.review(h)
	if s.observer {
		m.answer(h, "")
	} else {
		m.watchSilence(s)
	}
	return event
}

// Acknowledge applies a stream's answers. An unknown id is ignored.
func (m *Machine) Acknowledge(now time.Time, id StreamID, acks []Ack) {
	s := m.streamByID[id]
	if s == nil {
		return
	}
	m.now = now
	defer m.settle()

	heard := false
	for _, ack := range acks {
		if h := s.inFlight[ack.ID]; h != nil {
			heard = true
			m.answer(h, ack.Error)
		}
	}
	if !heard {
		return
	}
	s.silentSince = now
	m.setTimedOut(s, false)
	m.watchSilence(s)
	m.wakeIfDirty(s)
}

func (m *Machine) wakeIfDirty(s *stream) {
	if m.nextDirty(s) != nil {
		m.wake(s)
	}
}

func (m *Machine) answer(h *holding, errorText string) {
	s, sent := h.feed.stream, h.sent
	delete(s.inFlight, sent.id)
	s.inBackground -= count(sent.priority == Background)
	h.sent = sentEvent{}
	switch {
	case errorText != "":
		m.fail(h, sent.typ, errorText)
	case sent.typ == EventRemove:
		m.clearFailure(h)
		h.uid, h.judged = "", false
	default:
		m.clearFailure(h)
		h.version = sent.offer.Version
	}
	m.review(h)
}

func (m *Machine) fail(h *holding, typ EventType, errorText string) {
	failures := 1
	if h.failure != nil {
		failures += h.failure.count
	}
	h.version = ""
	h.failure = &failure{
		text:     text.Cut(errorText, MaxErrorBytes),
		ofRemove: typ == EventRemove,
		count:    failures,
		retry:    m.after(m.backoff(failures), func() { m.review(h) }),
	}
	m.touch(h.tenant)
	m.notify(h.tenant, Notice{Kind: NoticePartFailed, Part: h.feed.part.name, Detail: h.failure.text})
}

// watchSilence times a stream out once it has left events unanswered, with no
// ack at all, for the ack timeout.
func (m *Machine) watchSilence(s *stream) {
	if len(s.inFlight) == 0 || s.timedOut || s.ackDeadline.pending() {
		return
	}
	left := s.silentSince.Add(m.config.Timing.AckTimeout).Sub(m.now)
	if left <= 0 {
		m.setTimedOut(s, true)
		return
	}
	s.ackDeadline = m.after(left, func() { m.watchSilence(s) })
}

func (m *Machine) setTimedOut(s *stream, timedOut bool) {
	if s.timedOut == timedOut {
		return
	}
	s.timedOut = timedOut
	for h := range m.holdingsOn(s) {
		m.review(h)
	}
}
