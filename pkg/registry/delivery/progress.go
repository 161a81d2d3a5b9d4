package delivery

import (
	"fmt"
	"slices"
)

// Progress is how far the streams have come with one name.
type Progress struct {
	// InUse is true while any stream has the name or is due an event for it.
	InUse bool
	// AwaitsLetGo is true while an instance, connected or departed, has yet to let go.
	AwaitsLetGo bool
	// HasTarget is true if a stream has the Target's UID while the action is Keep.
	HasTarget bool
	// Outstanding names all that a withdrawal waits for, absent components too.
	Outstanding []string
	// Unverified is true if Verify must judge another UID that a stream has.
	Unverified bool
	// Resyncing is true while a RESYNC is due or unanswered.
	Resyncing bool
}

// PartProgress counts the replicas of one part by what they have of one name.
type PartProgress struct {
	Name      string
	Component *Component
	Replicas  int
	// Having counts those that have yet to let go. The other three counts exclude each other.
	Having, Serving, Failed, TimedOut int
	// Error is a failure that an instance reported, even one that just disconnected.
	Error string
}

func (d *Dispatcher) progress(e *entry) Progress {
	progress := Progress{
		InUse:       len(e.standings)+len(e.failures) > 0,
		AwaitsLetGo: len(e.departed) > 0 || slices.ContainsFunc(e.tallies, func(t tally) bool { return t.counts[having] > 0 }),
		Unverified:  e.total[unverified] > 0,
		Resyncing:   e.total[resyncing] > 0,
	}
	progress.HasTarget = e.target.Action == Keep &&
		slices.ContainsFunc(e.standings, func(st standing) bool { return st.has != nil && st.has.UID == e.target.UID })
	if e.target.Action != Withdraw {
		return progress
	}
	for _, c := range d.components {
		if c.Missing() || (c.sweepers == 0 && c.sweeperLeft.Pending()) {
			progress.Outstanding = append(progress.Outstanding, c.Name+" (no instance)")
		}
	}
	for _, p := range d.parts {
		if e.countsOf(p)[having] > 0 {
			progress.Outstanding = append(progress.Outstanding, p.name)
		}
	}
	for _, gone := range e.departed {
		progress.Outstanding = append(progress.Outstanding, gone.instance+" (disconnected)")
	}
	return progress
}

// AppendParts appends the progress of every part with a name that has a Target.
func (d *Dispatcher) AppendParts(parts []PartProgress, name string) []PartProgress {
	e := d.entryByName[name]
	if e == nil {
		e = &entry{}
	}
	for _, p := range d.parts {
		n := e.countsOf(p)
		parts = append(parts, PartProgress{
			Name: p.name, Component: &p.component.Component, Replicas: len(p.receivers),
			Having: int(n[having]), Serving: int(n[serving]), Failed: int(n[failed]), TimedOut: int(n[timedOut]),
		})
	}
	for _, f := range slices.Backward(e.failures) {
		p := f.receiver.part
		at := slices.IndexFunc(parts, func(other PartProgress) bool { return other.Name == p.name })
		if at < 0 {
			at, parts = len(parts), append(parts, PartProgress{Name: p.name, Component: &p.component.Component})
		}
		parts[at].Error = f.text
	}
	return parts
}

// TimeoutError names a replica of a part that has timed out on a name.
func (d *Dispatcher) TimeoutError(name, part string) string {
	for _, s := range d.replicas(name, part, 1, func(facts uint8) bool { return facts&timedOut.bit() != 0 }) {
		return fmt.Sprintf("%s timed out: it has acknowledged nothing for %s", s.instance(), d.config.AckTimeout)
	}
	return ""
}

// Waiting names, sorted, up to limit instances of a part that have yet to add a
// name or, if removing, to let go of it.
func (d *Dispatcher) Waiting(name, part string, removing bool, limit int) []string {
	var instances []string
	for _, s := range d.replicas(name, part, limit, func(facts uint8) bool {
		if removing {
			return facts&(having.bit()|failed.bit()) == having.bit()
		}
		return facts&(serving.bit()|failed.bit()) == 0
	}) {
		instances = append(instances, s.hello.Instance)
	}
	slices.Sort(instances)
	return instances
}

func (d *Dispatcher) replicas(name, partName string, limit int, matches func(facts uint8) bool) (found []*stream) {
	e, at := d.entryByName[name], slices.IndexFunc(d.parts, func(p *part) bool { return p.name == partName })
	if e == nil || at < 0 {
		return nil
	}
	for _, r := range d.parts[at].receivers {
		if len(found) == limit {
			break
		}
		if st := e.standing(r); (st == nil && matches(0)) || (st != nil && matches(st.facts)) {
			found = append(found, r.stream)
		}
	}
	return found
}
