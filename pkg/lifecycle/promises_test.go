package lifecycle_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// witness is what the checks remember of one registry process. They judge by
// the truth and by what the machine was told, never by its own bookkeeping.
type witness struct {
	records map[string]lifecycle.Record
	// provisioned holds the UIDs whose access was reported complete, or found so.
	provisioned map[lifecycle.UID]bool
	// failureReported, approved and writeFailed are by name.
	failureReported, approved, writeFailed map[string]bool
	// removable holds the UIDs, and revocable the names, that were truly unwanted
	// at some time since the machine came to think so and their grace ended.
	removable map[lifecycle.UID]bool
	revocable map[string]bool
	departed  map[departure]bool
	// unwantedSince is by the machine's view. lastHeld is when a holder was last seen.
	unwantedSince, removingSince, lastHeld map[string]time.Time
	// allPresent holds the removals during which every required component was connected.
	allPresent map[string]bool
}

// departure is an instance that disconnected while it held a namespace.
type departure struct {
	instance string
	uid      lifecycle.UID
}

func newWitness() witness {
	return witness{
		records: map[string]lifecycle.Record{}, provisioned: map[lifecycle.UID]bool{},
		failureReported: map[string]bool{}, approved: map[string]bool{}, writeFailed: map[string]bool{},
		removable: map[lifecycle.UID]bool{}, revocable: map[string]bool{}, departed: map[departure]bool{},
		unwantedSince: map[string]time.Time{}, removingSince: map[string]time.Time{}, lastHeld: map[string]time.Time{},
		allPresent: map[string]bool{},
	}
}

func kept(phase lifecycle.Phase) bool {
	return phase == lifecycle.PhaseRegistering || phase == lifecycle.PhaseActive || phase == lifecycle.PhaseFailed
}

func (w *world) checkStart() {
	for _, name := range names {
		record, listed := w.record(name), w.view[name]
		w.records[name] = record
		w.provisioned[listed.UID] = w.requiredBound(name) && (listed.Condition.Reason == lifecycle.ReasonActive || !listed.Selected)
		if record.Phase == lifecycle.PhaseActive && (listed.Condition.Reason != lifecycle.ReasonActive || !w.requiredBound(name)) {
			w.broken("active is true", "%s resumes as ACTIVE without its condition and bindings", name)
		}
		if listed.Terminating || listed.Condition.Reason == "" {
			continue
		}
		if strings.HasPrefix(listed.Condition.Message, "Served") && !w.machine.Served(name) {
			w.broken("ignorance removes nothing", "%s is no longer served after a restart", name)
		}
		if strings.Contains(listed.Condition.Message, "held") && !listed.Selected && !record.RemovalHeld {
			w.broken("ignorance removes nothing", "a restart released the held %s", name)
		}
	}
}

func (w *world) requiredBound(name string) bool {
	return !slices.ContainsFunc(w.config.Components, func(c lifecycle.Component) bool {
		return c.Required && !slices.Contains(w.cluster.objects[name], c.Name)
	})
}

func (w *world) checkState(changed []string) {
	if err := w.machine.Audit(); err != nil {
		w.broken("convergence", "%v", err)
	}
	for _, name := range names {
		before := w.records[name]
		// Reading every record after every input would be most of the run's time.
		if slices.Contains(changed, name) {
			w.records[name] = w.record(name)
			w.checkTransition(before, w.records[name])
		}
		w.witnessName(name)
	}
	w.checkBrake()
}

func (w *world) witnessName(name string) {
	record, view, truth := w.records[name], w.view[name], w.cluster.get(name)
	if wanted(view) && kept(record.Phase) {
		delete(w.removable, view.UID)
		delete(w.revocable, name)
		delete(w.unwantedSince, name)
		delete(w.approved, name)
	} else if _, noted := w.unwantedSince[name]; !noted {
		w.unwantedSince[name] = w.now
	}
	graceOver := !wanted(view) && !record.RemovalHeld && (w.approved[name] || w.now.Sub(w.unwantedSince[name]) >= w.config.Timing.RemovalGrace)
	if !wanted(truth) && (graceOver || view.Terminating || view.UID != truth.UID || !kept(record.Phase)) {
		w.removable[truth.UID], w.revocable[name] = true, true
	}
	if record.Phase != lifecycle.PhaseDeregistering {
		delete(w.removingSince, name)
		delete(w.allPresent, name)
		delete(w.lastHeld, name)
		return
	}
	if _, noted := w.removingSince[name]; !noted {
		w.removingSince[name] = w.now
	}
	if w.hasHolder(record) {
		w.lastHeld[name] = w.now
	}
	w.allPresent[name] = w.allPresent[name] || !slices.ContainsFunc(w.config.Components, func(c lifecycle.Component) bool {
		return c.Required && len(w.replicas(c.Name)) == 0
	})
}

func (w *world) replicas(component string) []*modelClient {
	return slices.DeleteFunc(slices.Clone(w.clients), func(c *modelClient) bool {
		return !c.connected() || c.hello.Component != component
	})
}

func (w *world) hasHolder(record lifecycle.Record) bool {
	for d := range w.departed {
		if d.uid == record.UID {
			return true
		}
	}
	return slices.ContainsFunc(w.clients, func(c *modelClient) bool { return c.connected() && c.holds(record.Name, record.UID) })
}

func (w *world) witnessDeparture(c *modelClient) {
	for _, record := range w.records {
		if c.holds(record.Name, record.UID) && (kept(record.Phase) || record.Phase == lifecycle.PhaseDeregistering) {
			w.departed[departure{c.hello.Instance, record.UID}] = true
		}
	}
}

func (w *world) checkTransition(before, after lifecycle.Record) {
	name, same := after.Name, before.UID == after.UID
	if before.Phase == after.Phase && same {
		return
	}
	w.note("%s is %s: %s", after.UID, after.Phase, after.Reason)
	switch {
	case after.Phase == lifecycle.PhaseActive:
		w.checkActivation(after)
		delete(w.failureReported, name)
	case same && before.Phase == lifecycle.PhaseActive && kept(after.Phase) && !w.failureReported[name]:
		w.broken("isolation", "%s was demoted with no failure reported", name)
	case same && kept(before.Phase) && !kept(after.Phase):
		w.checkRemovalStart(before)
	case !kept(after.Phase) && after.Phase != lifecycle.PhaseDeregistering:
		maps.DeleteFunc(w.departed, func(d departure, _ bool) bool { return d.uid == before.UID })
	}
}

func (w *world) checkActivation(record lifecycle.Record) {
	if !w.provisioned[record.UID] {
		w.broken("active is true", "%s is ACTIVE, unprovisioned", record.Name)
	}
	for _, component := range w.config.Components {
		replicas := w.replicas(component.Name)
		if !component.Required {
			continue
		}
		if len(replicas) == 0 {
			w.broken("active is true", "%s is ACTIVE with no %s", record.Name, component.Name)
		}
		for _, c := range replicas {
			for _, part := range c.parts() {
				if c.acknowledged[slot{part, record.Name}] != record.UID {
					w.broken("active is true", "%s is ACTIVE, unacknowledged by %s %s", record.Name, c.hello.Instance, part)
				}
			}
		}
	}
}

func (w *world) doomed(record lifecycle.Record) bool {
	view := w.view[record.Name]
	return view.UID != record.UID || view.UID == "" || view.Terminating
}

func (w *world) checkRemovalStart(before lifecycle.Record) {
	since, unwanted := w.unwantedSince[before.Name]
	switch {
	case w.doomed(before) || w.approved[before.Name]:
	case before.RemovalHeld:
		w.broken("ignorance removes nothing", "the held %s is removed unapproved", before.Name)
	case !unwanted || w.now.Sub(since) < w.config.Timing.RemovalGrace:
		w.broken("ignorance removes nothing", "%s is removed within its grace", before.Name)
	}
}

func (w *world) checkBrake() {
	served, unselected, unheld := 0, 0, ""
	for _, name := range names {
		if !w.machine.Served(name) {
			continue
		}
		served++
		if !wanted(w.view[name]) && !w.approved[name] {
			unselected++
			if !w.records[name].RemovalHeld {
				unheld = name
			}
		}
	}
	if unheld != "" && (w.config.TrackOnly || (unselected >= 3 && unselected > served/2)) {
		w.broken("ignorance removes nothing", "%s is not held, with %d of %d unselected", unheld, unselected, served)
	}
}

func (w *world) checkEvent(c *modelClient, event lifecycle.Event) {
	name, uid := event.Namespace.Name, event.Namespace.UID
	for _, other := range c.unanswered {
		if slotOf(other) == slotOf(event) {
			w.broken("isolation", "%s has two events in flight for %s", c.hello.Instance, name)
		}
	}
	if event.Type == lifecycle.EventRemove {
		if w.cluster.get(name).UID == uid && !w.removable[uid] {
			w.broken("ignorance removes nothing", "%s is taken from %s while wanted", name, c.hello.Instance)
		}
		return
	}
	if !slices.Contains(w.cluster.objects[name], c.hello.Component) && !slices.Contains(w.drifted, name) {
		w.broken("access outlives use", "%s hears of %s without access", c.hello.Instance, name)
	}
	if held := c.held[slotOf(event)]; held.UID != "" && held.UID != uid {
		w.broken("one path", "%s gets %s while it holds %s", c.hello.Instance, uid, held.UID)
	}
}

func (w *world) checkProvisioning(job lifecycle.ObjectsJob) {
	if job.Name != staticName && job.Labels[selectorLabel] == "" {
		w.broken("only ours", "%s is provisioned unselected", job.Name)
	}
}

func (w *world) checkRevocation(name string) {
	record, timing := w.records[name], w.config.Timing
	if !w.revocable[name] {
		w.broken("ignorance removes nothing", "the objects of %s are deleted while it is wanted", name)
	}
	timeout := w.removingSince[name].Add(timing.RemovalTimeout)
	if w.now.Before(timeout) && (w.hasHolder(record) || !w.allPresent[name]) {
		w.broken("access outlives use", "%s is revoked before all have let go", name)
	}
	letGo := w.removingSince[name]
	if held, ok := w.lastHeld[name]; ok {
		letGo = slices.MinFunc([]time.Time{held, timeout}, time.Time.Compare)
	}
	if truth := w.cluster.get(name); truth.UID == record.UID && truth.UID != "" && !truth.Terminating && w.now.Sub(letGo) < timing.RevokeDelay {
		w.broken("access outlives use", "%s is revoked without the delay", name)
	}
}

func (w *world) checkConditionWrite(write lifecycle.ConditionWrite) {
	record := w.record(write.Name)
	if write.Condition.Reason != "" && record.UID != write.UID {
		w.broken("only ours", "%s gets the condition of %s", write.UID, record.UID)
	}
	if write.Condition.Reason == lifecycle.ReasonActive && record.Phase != lifecycle.PhaseActive && !w.writeFailed[write.Name] {
		w.broken("active is true", "%s is said to be ready while %s", write.Name, record.Phase)
	}
	view := w.view[write.Name]
	if w.seen == len(w.cluster.log) && !w.writeFailed[write.Name] &&
		view.Condition.Reason == write.Condition.Reason && view.Condition.Message == write.Condition.Message {
		w.broken("quiet", "the condition of %s is written unchanged", write.Name)
	}
}

// checkChangesAnnounced fails if a record changed and no watcher would hear of it.
func (w *world) checkChangesAnnounced() {
	for _, name := range names {
		if record := w.record(name); !reflect.DeepEqual(record, w.records[name]) {
			w.broken("active is true", "a watcher still sees\n%+v, not\n%+v", w.records[name], record)
		}
	}
}

// checkConverged holds once faults have stopped for long enough.
func (w *world) checkConverged() {
	admitted := 0
	for _, name := range names {
		admitted += count(w.record(name).Phase != "" && w.record(name).Phase != lifecycle.PhaseDiscovered)
	}
	for _, name := range names {
		record, truth := w.record(name), w.cluster.get(name)
		switch {
		case name == w.brokenAccess:
		case wanted(truth) && record.Phase == lifecycle.PhaseDiscovered && admitted >= w.config.Capacity:
		case wanted(truth):
			if record.Phase != lifecycle.PhaseActive || truth.Condition.Reason != lifecycle.ReasonActive {
				w.broken("convergence", "%s stays %s (%s), with condition %q", name, record.Phase, record.Reason, truth.Condition.Reason)
			}
			w.checkHeldByAll(truth)
		case record.RemovalHeld:
			w.checkHeldByAll(truth)
		default:
			w.checkGone(record, truth)
		}
	}
}

func (w *world) checkHeldByAll(ns lifecycle.Namespace) {
	for _, c := range w.clients {
		for _, part := range c.parts() {
			held := c.held[slot{part, ns.Name}]
			mayLack := !ns.Selected && !slices.Contains(w.cluster.objects[ns.Name], c.hello.Component)
			if !c.synced || (!mayLack && (held.UID != ns.UID || held.Version == "")) {
				w.broken("convergence", "%s %s holds %+v for %s", c.hello.Instance, part, held, ns.UID)
			}
		}
	}
}

func (w *world) checkGone(record lifecycle.Record, truth lifecycle.Namespace) {
	if kept(record.Phase) || record.Phase == lifecycle.PhaseDeregistering {
		w.broken("convergence", "%s stays %s: %s", truth.Name, record.Phase, record.Reason)
	}
	if w.cluster.objectsOf(truth.Name).Any || truth.Condition.Reason != "" {
		w.broken("convergence", "%s keeps objects or its condition", truth.Name)
	}
	for _, c := range w.clients {
		for at := range c.held {
			if at.name == truth.Name {
				w.broken("convergence", "%s still holds %s", c.hello.Instance, truth.Name)
			}
		}
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
