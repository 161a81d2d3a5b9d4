package delivery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

// unknownAllowance is how many names without a Target a stream may always bring,
// so that one that uses up the shared limit locks no other out.
const unknownAllowance = 100

// ErrTooManyUnknown refuses an inventory. Each name without a record costs memory
// and a lookup, so all streams share one limit on them.
var ErrTooManyUnknown = fmt.Errorf(
	"known would exceed the limit of %d namespaces that subscribers have and the registry has no record of", MaxNamespaces)

// StreamID names a stream for as long as the Dispatcher lives. Later streams have higher ones.
type StreamID uint64

// Hello identifies a subscriber.
type Hello struct {
	Component, Instance string
	// Parts are distinct; none means one unnamed part.
	Parts []string
	// These are its capabilities. Only Sweeps changes what it is sent.
	SaysGoodbye, Retracts, Sweeps bool
}

// Known is a namespace that one part of a connecting subscriber has.
type Known struct {
	Part, Name string
	UID        UID
	// Version is empty unless the last call for it succeeded.
	Version string
}

// Subscriber is a copy of one stream's state. Its counts are of namespaces,
// once for each part.
type Subscriber struct {
	Hello
	Since                       time.Time
	Synced, Observer, TimedOut  bool
	Namespaces, Pending, Failed int
}

// role says whether a stream's answers count.
type role uint8

const (
	replica role = iota
	// observer has half-closed, so it can send no ack.
	observer
	disconnected
)

type stream struct {
	id        StreamID
	hello     Hello
	component *component
	since     time.Time
	role      role
	receivers []*receiver
	total     counts
	// woken is true from a Wake signal to the next call of Next.
	woken, synced bool

	urgent, routine queue
	inFlight        map[uint64]sentEvent
	lastEvent       uint64
	routineInFlight int

	// silentSince is the last ack, or the first event after an idle time.
	silentSince time.Time
	ackDeadline *timers.Timer
	timedOut    bool
}

// receiver is one part of one stream.
type receiver struct {
	id     uint32
	name   string
	stream *stream
	part   *part
}

func (s *stream) instance() string { return s.hello.Component + "/" + s.hello.Instance }

func (s *stream) queue(a activity) *queue {
	if a == queuedUrgent {
		return &s.urgent
	}
	return &s.routine
}

func (s *stream) receiver(part string) *receiver {
	if at := slices.IndexFunc(s.receivers, func(r *receiver) bool { return r.name == part }); at >= 0 {
		return s.receivers[at]
	}
	return nil
}

// Connect opens a stream, with the whole inventory of its subscriber.
func (d *Dispatcher) Connect(hello Hello, known []Known) (StreamID, error) {
	if err := CheckComponent(d.config.Components, hello.Component); err != nil {
		return 0, err
	}
	added := map[string]bool{}
	for _, k := range known {
		if d.entryByName[k.Name] == nil {
			added[k.Name] = true
		}
		if len(added) > max(MaxNamespaces-d.unknown, unknownAllowance) || d.unknown+len(added) > 2*MaxNamespaces {
			return 0, ErrTooManyUnknown
		}
	}
	sameInstance := func(s *stream) bool {
		return s.hello.Component == hello.Component && s.hello.Instance == hello.Instance
	}
	if at := slices.IndexFunc(d.streams, sameInstance); at >= 0 {
		d.signals.Replaced = append(d.signals.Replaced, d.streams[at].id)
		d.Disconnect(d.streams[at].id)
	}

	s := d.open(hello)
	d.connecting = true
	for _, k := range known {
		if r := s.receiver(k.Part); r != nil {
			d.adopt(r, k)
		}
	}
	instance := s.instance()
	firstOfAPart := slices.ContainsFunc(s.receivers, func(r *receiver) bool { return len(r.part.receivers) == 1 })
	for _, e := range d.entries {
		before := len(e.departed) + len(e.failures)
		e.departed = slices.DeleteFunc(e.departed, func(gone *departure) bool { return gone.instance == instance })
		e.dropFailures(func(f *failure) bool { return f.receiver.stream != s && sameInstance(f.receiver.stream) })
		d.reviewStream(e, s)
		// One more replica that already serves a namespace changes nothing about it.
		// After a failover, that is true of nearly every namespace and stream.
		if firstOfAPart || before > 0 || !e.servedBy(s) {
			d.config.OnChange(e.name)
		}
	}
	d.connecting = false
	d.refreshParts()
	d.wake(s)
	return s.id, nil
}

// servedBy reports whether each part of a stream serves the name, and is due no event for it.
func (e *entry) servedBy(s *stream) bool {
	return e.target.Action == Serve && !slices.ContainsFunc(s.receivers, func(r *receiver) bool {
		st := e.standing(r)
		return st == nil || st.facts != having.bit()|serving.bit()
	})
}

func (d *Dispatcher) open(hello Hello) *stream {
	d.lastStream++
	c := d.components[slices.IndexFunc(d.components, func(c *component) bool { return c.Name == hello.Component })]
	s := &stream{
		id: d.lastStream, hello: hello, component: c, since: d.timers.Now,
		urgent: queue{activity: queuedUrgent}, routine: queue{activity: queuedRoutine},
	}
	names := hello.Parts
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		d.lastReceiver++
		r := &receiver{id: d.lastReceiver, name: name, stream: s, part: d.part(c, name)}
		r.part.receivers, s.receivers = append(r.part.receivers, r), append(s.receivers, r)
	}
	c.Replicas++
	c.sweepers += count(hello.Sweeps)
	d.streams, d.streamByID[s.id] = append(d.streams, s), s
	return s
}

// adopt records one line of an inventory.
func (d *Dispatcher) adopt(r *receiver, known Known) {
	e := d.entry(known.Name)
	at, repeated := e.find(r)
	if repeated {
		return
	}
	// The usual case shares one Offer among all streams.
	offer := d.offer(e, r.stream.component)
	if known.UID != offer.UID || known.Version != offer.Version {
		offer = &Offer{Name: e.name, UID: known.UID, Version: known.Version}
	}
	e.standings = slices.Insert(e.standings, at, standing{receiver: r.id, has: offer, note: notVerified})
	for _, f := range e.failures {
		if known.Version == "" && f.receiver.name == r.name && f.receiver.stream.instance() == r.stream.instance() {
			f.receiver = r
		}
	}
}

// HalfClose makes a stream an observer: its events count as answered, and it is
// no longer a replica.
func (d *Dispatcher) HalfClose(id StreamID) {
	s := d.streamByID[id]
	if s == nil || s.role != replica {
		return
	}
	for _, e := range d.entries {
		for _, r := range s.receivers {
			if st := e.standing(r); st != nil {
				d.recount(e, r, st, 0)
			}
		}
	}
	d.leaveParts(s)
	s.role, s.timedOut = observer, false
	for _, id := range slices.Sorted(maps.Keys(s.inFlight)) {
		d.answer(s, Ack{ID: id})
	}
	for _, e := range d.entries {
		d.reviewStream(e, s)
	}
	d.wake(s)
}

// Subscribers returns every stream, sorted by component and instance.
func (d *Dispatcher) Subscribers() []Subscriber {
	subscribers := make([]Subscriber, 0, len(d.streams))
	for _, s := range d.streams {
		subscribers = append(subscribers, Subscriber{
			Hello: s.hello, Since: s.since, Synced: s.synced, Observer: s.role == observer, TimedOut: s.timedOut,
			Namespaces: int(s.total[having]), Pending: int(s.total[pending]), Failed: int(s.total[failed]),
		})
	}
	slices.SortFunc(subscribers, func(a, b Subscriber) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Instance, b.Instance))
	})
	return subscribers
}
