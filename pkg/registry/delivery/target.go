package delivery

import (
	"maps"
	"slices"
)

// UID tells apart the namespaces that have borne one name.
type UID string

// Action is what should happen to a namespace in the components.
type Action uint8

// The actions. Those from Withdraw on send REMOVE.
const (
	// Keep neither offers it nor takes it away.
	Keep Action = iota
	// Serve offers it stage by stage.
	Serve
	// Withdraw takes it away stage by stage, from the last.
	Withdraw
	// Withdrawn takes it at once from whoever still has it.
	Withdrawn
	// Revoked is Withdrawn with no sweep, since the access for one is gone.
	Revoked
)

func (a Action) sweeps() bool { return a == Withdraw || a == Withdrawn }

// Target is what the streams should have under one name. Whatever they have
// with another UID is removed.
type Target struct {
	UID    UID
	Action Action
	// Labels is shared and never modified.
	Labels map[string]string
	// Frozen accepts any version that a stream has, so that the label that ends
	// a tenant causes no RESYNC first.
	Frozen bool
	// Bound lists the components whose access exists. No other is offered it.
	Bound []string
	// Awaited delays `synced`, for at most the ack timeout after the start, so
	// that no component takes a set that is still being built for the whole.
	Awaited bool
}

// entry is the state of one name.
type entry struct {
	name string
	// index is its position in Dispatcher.entries.
	index  int
	target Target
	// opened counts the stages that it is offered to, from the first; closed, those
	// that it is withdrawn from; awaitedBy, those whose `synced` waits for it. The
	// last two count from the last stage.
	opened, closed, awaitedBy int
	// offers caches what each component is sent, and bare the name and UID alone.
	offers []*Offer
	bare   *Offer

	// standings is sorted by receiver.
	standings []standing
	total     counts
	tallies   []tally
	failures  []*failure
	departed  []*departure
}

// entry returns the state of a name, which it makes if there is none.
func (d *Dispatcher) entry(name string) *entry {
	e := d.entryByName[name]
	if e == nil {
		e = &entry{name: name, index: len(d.entries)}
		d.entryByName[name], d.entries = e, append(d.entries, e)
		d.unknown++
	}
	return e
}

func (d *Dispatcher) forget(e *entry) {
	last := d.entries[len(d.entries)-1]
	d.entries[e.index], last.index = last, e.index
	d.entries = slices.Delete(d.entries, len(d.entries)-1, len(d.entries))
	delete(d.entryByName, e.name)
	d.unknown--
}

// Sync sets a name's target, moves on to each stage that is due, and reports
// where the streams are. It must follow every OnChange.
func (d *Dispatcher) Sync(name string, target Target) Progress {
	e := d.entry(name)
	if target.Action == Serve && e.total[sweeping] > 0 {
		// A sweep that still runs would delete what the next ADD creates.
		target.Action = Keep
	}
	d.retarget(e, target)
	for target.Action == Serve && e.opened < d.stages && d.openStagesAnswered(e) {
		e.opened++
		d.reviewAll(e)
	}
	for target.Action == Withdraw && e.closed < d.stages && d.closedStagesAnswered(e) {
		e.closed++
		d.reviewAll(e)
	}
	if target.Action != Withdraw {
		e.departed = slices.DeleteFunc(e.departed, func(gone *departure) bool { return !gone.expiry.Pending() })
	}
	d.updateAwaited(e)

	progress := d.progress(e)
	if target.UID == "" && !progress.InUse {
		d.forget(e)
	}
	return progress
}

func (d *Dispatcher) retarget(e *entry, target Target) {
	old := e.target
	e.target = target
	newUID, newAction := old.UID != target.UID, old.Action != target.Action
	newOffer := newUID || !maps.Equal(old.Labels, target.Labels)
	if newOffer {
		e.offers = nil
	}
	if newUID {
		d.unknown += count(target.UID == "") - count(old.UID == "")
		e.bare, e.departed = &Offer{Name: e.name, UID: target.UID}, nil
	}
	if newUID || newAction {
		e.opened = 0
		e.dropFailures(func(f *failure) bool { return f.receiver.stream.role == disconnected })
	}
	if target.Action > Withdraw {
		e.closed = d.stages
	} else if target.Action < Withdraw || newUID {
		e.closed = 0
	}
	if newOffer || newAction || old.Frozen != target.Frozen || !slices.Equal(old.Bound, target.Bound) {
		d.reviewAll(e)
	}
}

func (e *entry) offeredTo(c *component) bool {
	return c.stage < e.opened && slices.Contains(e.target.Bound, c.Name)
}

func (d *Dispatcher) withdrawnFrom(e *entry, c *component) bool { return c.stage >= d.stages-e.closed }

// openStagesAnswered takes a failure or a timeout for an answer, so that one
// broken component delays no other.
func (d *Dispatcher) openStagesAnswered(e *entry) bool {
	return !slices.ContainsFunc(d.parts, func(p *part) bool {
		n := e.countsOf(p)
		return e.offeredTo(p.component) && int(n[serving]+n[failed]+n[timedOut]) < len(p.receivers)
	})
}

func (d *Dispatcher) closedStagesAnswered(e *entry) bool {
	return !slices.ContainsFunc(e.tallies, func(t tally) bool {
		return d.withdrawnFrom(e, t.part.component) && t.counts[failed]+t.counts[timedOut] < t.counts[having]
	})
}

// updateAwaited lets each stage stop waiting for a namespace once it has been
// offered there, or will not be soon.
func (d *Dispatcher) updateAwaited(e *entry) {
	by := 0
	if e.target.Awaited {
		by = d.stages
	} else if e.target.Action == Serve {
		by = min(e.awaitedBy, d.stages-e.opened)
	}
	for stage := range d.awaited {
		change := count(stage >= d.stages-by) - count(stage >= d.stages-e.awaitedBy)
		if d.awaited[stage] += change; change != 0 && d.awaited[stage] == 0 {
			d.wakeAll()
		}
	}
	e.awaitedBy = by
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
