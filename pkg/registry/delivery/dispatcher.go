// Package delivery sends namespaces to subscribers and counts their answers. It
// is one of the service's own parts, not an API for other programs.
//
// It knows nothing of phases. Its owner gives Sync a Target for each name, and
// gets back how far the streams have come. Every event is the difference between
// that Target and what one part of one stream has.
//
//   - Events are pulled. A stream is woken, and Next decides what to send, so no
//     queued event can go stale.
//   - A stream has at most one event in flight for each name and part.
//   - Answers are counted as they come, so an ack costs the same however many
//     namespaces and streams there are.
//
// It does no I/O, and is not safe for concurrent use.
package delivery

import (
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

const (
	// MaxNamespaces is the most namespaces that one part of a stream may have.
	MaxNamespaces = 50_000
	// MaxErrorBytes is where error text is cut.
	MaxErrorBytes = 1 << 10
)

// Config is what a Dispatcher is told once.
type Config struct {
	Components []Component
	// AccessNamespaces says where a component has access for a tenant.
	AccessNamespaces func(tenant, component string) []string
	AckTimeout       time.Duration
	// DepartedFor is how long an instance that left with no goodbye is waited for.
	DepartedFor time.Duration

	// These must not call back into the Dispatcher. OnChange asks for a call to Sync.
	OnChange  func(name string)
	OnFailure func(name, part, text string)
}

// Signals is what the owners of the streams must be told.
type Signals struct {
	// Wake lists the streams to call Next for.
	Wake []StreamID
	// Replaced lists the streams that a newer one of the same instance ended.
	Replaced []StreamID
}

// Dispatcher knows every stream, and what each has of every namespace.
type Dispatcher struct {
	config  Config
	timers  *timers.Queue
	signals Signals

	// components and parts are sorted by name.
	components []*component
	parts      []*part
	stages     int
	// awaited counts, for each stage, the namespaces that `synced` waits for. It
	// is nil once that wait has timed out.
	awaited []int

	// streams is in the order of connection.
	streams      []*stream
	streamByID   map[StreamID]*stream
	lastStream   StreamID
	lastReceiver uint32
	// connecting is true while Connect counts a new stream's standings. It decides
	// itself which names have changed.
	connecting bool

	// entries has the values of entryByName, in an order that can be replayed.
	entries     []*entry
	entryByName map[string]*entry
	// unknown counts the entries whose Target has no UID.
	unknown int
}

// New returns a Dispatcher with no namespaces and no streams.
func New(config Config, queue *timers.Queue) *Dispatcher {
	d := &Dispatcher{config: config, timers: queue, streamByID: map[StreamID]*stream{}, entryByName: map[string]*entry{}}
	d.components, d.stages = newComponents(config.Components)
	d.refreshParts()
	d.awaited = make([]int, d.stages)
	queue.After(config.AckTimeout, func() {
		d.awaited = nil
		d.wakeAll()
	})
	return d
}

// Drain returns the signals raised since the last call.
func (d *Dispatcher) Drain() Signals {
	signals := d.signals
	d.signals = Signals{}
	return signals
}

func (d *Dispatcher) wake(s *stream) {
	if !s.woken {
		s.woken = true
		d.signals.Wake = append(d.signals.Wake, s.id)
	}
}

func (d *Dispatcher) wakeAll() {
	for _, s := range d.streams {
		d.wake(s)
	}
}

func (d *Dispatcher) changeAll() {
	for _, e := range d.entries {
		d.config.OnChange(e.name)
	}
}
