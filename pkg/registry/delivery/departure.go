package delivery

import (
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

const (
	// ReconnectWindow is how long failures outlive their stream. An instance whose
	// token expired is back by then, and its tenants must not look healthy meanwhile.
	ReconnectWindow = 5 * time.Second
	// maxDeparted bounds how many departures an entry remembers.
	maxDeparted = 8
)

// departure is an instance that disconnected while it had namespaces. It may
// still serve them, so their removal waits for it.
type departure struct {
	instance string
	// A withdrawal that began before the expiry goes on waiting.
	expiry *timers.Timer
}

// Disconnect ends a stream whose instance may return. An unknown one is ignored.
func (d *Dispatcher) Disconnect(id StreamID) {
	s := d.streamByID[id]
	if s == nil {
		return
	}
	if s.role == replica && s.total[having] > 0 {
		d.rememberDeparture(s)
	}
	if s.total[failed] > 0 {
		d.timers.After(ReconnectWindow, func() { d.dropFailuresOf(s) })
	}
	d.close(s)
}

// Goodbye ends a stream whose instance has stopped serving.
func (d *Dispatcher) Goodbye(id StreamID) {
	if s := d.streamByID[id]; s != nil {
		d.close(s)
		d.dropFailuresOf(s)
	}
}

func (d *Dispatcher) rememberDeparture(s *stream) {
	gone := &departure{instance: s.instance(), expiry: d.timers.After(d.config.DepartedFor, d.changeAll)}
	// This stands in for the departures beyond the limit; only its expiry clears it.
	others := &departure{instance: "other instances", expiry: gone.expiry}
	for _, e := range d.entries {
		had := slices.ContainsFunc(s.receivers, func(r *receiver) bool {
			st := e.standing(r)
			return st != nil && st.has != nil && st.has.UID == e.target.UID
		})
		if had && len(e.departed) == maxDeparted {
			e.departed[0] = others
		} else if had {
			e.departed = append(e.departed, gone)
		}
	}
}

func (d *Dispatcher) dropFailuresOf(s *stream) {
	for _, e := range d.entries {
		if e.dropFailures(func(f *failure) bool { return f.receiver.stream == s }) {
			d.config.OnChange(e.name)
		}
	}
}

func (d *Dispatcher) close(s *stream) {
	for _, e := range d.entries {
		for _, r := range s.receivers {
			d.discard(e, r)
			if f := e.failureOf(r); f != nil {
				f.retry.Stop()
			}
		}
	}
	if s.role == replica {
		// Its workloads outlive it, even after a goodbye, so removals wait for a successor to delete them.
		if c := s.component; s.hello.Sweeps {
			c.sweeperLeft.Stop()
			c.sweeperLeft = d.timers.After(d.config.DepartedFor, d.changeAll)
		}
		d.leaveParts(s)
	}
	s.role = disconnected
	s.ackDeadline.Stop()
	d.streams = slices.DeleteFunc(d.streams, func(other *stream) bool { return other == s })
	delete(d.streamByID, s.id)
}

func (d *Dispatcher) leaveParts(s *stream) {
	for _, r := range s.receivers {
		r.part.receivers = slices.DeleteFunc(r.part.receivers, func(other *receiver) bool { return other == r })
	}
	s.component.Replicas--
	s.component.sweepers -= count(s.hello.Sweeps)
	d.refreshParts()
	d.changeAll()
}
