package lifecycle

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

// ErrTooManyStrangers refuses an inventory. Each name without a record costs
// memory and a lookup, so all streams share one bound on them.
var ErrTooManyStrangers = fmt.Errorf(
	"known would exceed the limit of %d namespaces that subscribers hold and the registry has no record of", MaxNamespaces)

// StreamID names a stream for as long as the Machine lives.
type StreamID uint64

// Hello identifies a subscriber.
type Hello struct {
	Component, Instance string
	// Parts are distinct; none means one unnamed part.
	Parts []string
}

// Known is a namespace that one part of a connecting subscriber holds.
type Known struct {
	Part, Name string
	UID        UID
	// Version is empty unless the last call for it succeeded.
	Version string
}

type stream struct {
	id        StreamID
	hello     Hello
	component *component
	since     time.Time
	feeds     []*feed
	observer  bool
	synced    bool
	// woken is true from a Wake effect to the next call of Next.
	woken bool

	// dirty holds, by priority, the holdings that have an event to send.
	dirty     [Urgent + 1]holdingQueue
	inFlight  map[uint64]*holding
	lastEvent uint64
	// inBackground counts the events in flight that use the background window.
	inBackground int

	// silentSince is the last ack, or the first event after an idle time.
	silentSince time.Time
	ackDeadline *timer
	timedOut    bool
}

// feed is one part of one stream.
type feed struct {
	stream *stream
	name   string
	// part is nil for an observer, which is tallied nowhere.
	part     *part
	holdings map[*tenant]*holding
}

func (s *stream) instance() string { return s.hello.Component + "/" + s.hello.Instance }

// Connect opens a stream, with the whole inventory of its subscriber.
func (m *Machine) Connect(now time.Time, hello Hello, known []Known) (StreamID, error) {
	c, err := m.component(hello.Component)
	if err != nil {
		return 0, err
	}
	if m.strangersWith(known) > MaxNamespaces {
		return 0, ErrTooManyStrangers
	}
	m.now = now
	defer m.settle()

	sameInstance := func(s *stream) bool { return s.component == c && s.hello.Instance == hello.Instance }
	if at := slices.IndexFunc(m.streams, sameInstance); at >= 0 {
		m.effects.Replaced = append(m.effects.Replaced, m.streams[at].id)
		m.close(m.streams[at])
	}
	s := m.open(c, hello)
	for _, k := range known {
		if at := slices.IndexFunc(s.feeds, func(f *feed) bool { return f.name == k.Part }); at >= 0 {
			m.adopt(s.feeds[at], k)
		}
	}
	instance := s.instance()
	for _, t := range m.sorted {
		t.forgetDeparted(instance)
		m.reviewStream(s, t)
	}
	m.wake(s)
	return s.id, nil
}

// strangersWith counts the names that would be kept with no record.
func (m *Machine) strangersWith(known []Known) int {
	added := map[string]bool{}
	for _, k := range known {
		if m.tenants[k.Name] == nil && len(added) <= MaxNamespaces {
			added[k.Name] = true
		}
	}
	strangers := len(m.tenants) + len(added)
	for _, records := range m.census.phases {
		strangers -= records
	}
	return strangers
}

func (m *Machine) open(c *component, hello Hello) *stream {
	m.lastStream++
	s := &stream{id: m.lastStream, hello: hello, component: c, since: m.now, inFlight: map[uint64]*holding{}}
	names := hello.Parts
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		f := &feed{stream: s, name: name, part: m.part(c, name), holdings: map[*tenant]*holding{}}
		f.part.feeds = append(f.part.feeds, f)
		s.feeds = append(s.feeds, f)
	}
	c.replicas++
	m.streams = append(m.streams, s)
	m.streamByID[s.id] = s
	m.rebuildParts()
	return s
}

// adopt records one line of an inventory.
func (m *Machine) adopt(f *feed, known Known) {
	t := m.tenant(known.Name)
	h := f.holding(t)
	h.uid, h.version = known.UID, known.Version
	if known.UID != t.uid || !t.step.kept() {
		return
	}
	// Equal strings are shared, not kept once for each stream.
	h.uid = t.uid
	if current := m.offer(t, f.stream.component).Version; current == known.Version {
		h.version = current
	}
	// It proves that an earlier leader released the tenant this far.
	if t.inherited {
		m.release(t, f.stream.component.stage+1)
	}
}

// Disconnect ends a stream. An unknown one is ignored.
func (m *Machine) Disconnect(now time.Time, id StreamID) {
	if s := m.streamByID[id]; s != nil {
		m.now = now
		m.close(s)
		m.settle()
	}
}

func (m *Machine) close(s *stream) {
	instance := s.instance()
	for h := range m.holdingsOn(s) {
		if t := h.tenant; !s.observer && t.step.admitted() && h.uid != "" && h.uid == t.uid {
			t.rememberDeparted(instance)
		}
		m.discard(h)
	}
	m.leaveParts(s)
	m.stop(s.ackDeadline)
	m.streams = slices.DeleteFunc(m.streams, func(other *stream) bool { return other == s })
	delete(m.streamByID, s.id)
}

// HalfClose makes a stream an observer: no ack can come, so its events count as
// answered, and it is no longer a replica.
func (m *Machine) HalfClose(now time.Time, id StreamID) {
	s := m.streamByID[id]
	if s == nil || s.observer {
		return
	}
	m.now = now
	defer m.settle()

	for h := range m.holdingsOn(s) {
		m.restand(h, standing{})
	}
	m.leaveParts(s)
	s.observer, s.timedOut = true, false
	for h := range m.holdingsOn(s) {
		if h.sent.id != 0 {
			m.answer(h, "")
		} else {
			m.review(h)
		}
	}
	m.wake(s)
}

func (m *Machine) leaveParts(s *stream) {
	if s.observer {
		return
	}
	for _, f := range s.feeds {
		f.part.feeds = slices.DeleteFunc(f.part.feeds, func(other *feed) bool { return other == f })
		f.part = nil
	}
	s.component.replicas--
	m.rebuildParts()
}

// holdingsOn yields a stream's holdings by name, not in the maps' random order.
func (m *Machine) holdingsOn(s *stream) iter.Seq[*holding] {
	return func(yield func(*holding) bool) {
		for _, t := range m.sorted {
			for _, f := range s.feeds {
				if h := f.holdings[t]; h != nil && !yield(h) {
					return
				}
			}
		}
	}
}

func (m *Machine) holdingsOf(t *tenant) iter.Seq[*holding] {
	return func(yield func(*holding) bool) {
		for _, s := range m.streams {
			for _, f := range s.feeds {
				if h := f.holdings[t]; h != nil && !yield(h) {
					return
				}
			}
		}
	}
}

func (m *Machine) wake(s *stream) {
	if !s.woken {
		s.woken = true
		m.effects.Wake = append(m.effects.Wake, s.id)
	}
}

func (m *Machine) wakeAll() {
	for _, s := range m.streams {
		m.wake(s)
	}
}
