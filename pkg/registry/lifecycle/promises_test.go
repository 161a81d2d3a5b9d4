package lifecycle_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// witness is what the checks remember of one registry process. They judge by
// the truth and by what the machine was told, never by its own bookkeeping.
type witness struct {
	records map[string]lifecycle.Record
	// inSuspension and wish are by name: what the machine is doing, and what its view asks for.
	inSuspension map[string]bool
	wish         map[string]string
	// suspendable has the UIDs that were truly suspended since the machine came
	// to think so, and swept those that an executor swept since they were last served.
	suspendable, swept map[lifecycle.UID]bool
	surplusSince       map[string]time.Time
	// provisioned has the UIDs whose access was reported complete, or found so.
	provisioned map[lifecycle.UID]bool
	// These are by name.
	failureReported, approved, everApproved, writeFailed map[string]bool
	// removable has the UIDs, and revocable the names, that were truly unwanted
	// at some time since the machine came to think so and their grace ended.
	removable map[lifecycle.UID]bool
	revocable map[string]bool
	departed  map[departure]time.Time
	// unwantedSince is by the machine's view. lastHad is when a client last had it.
	unwantedSince, removingSince, lastHad map[string]time.Time
	// allPresent has the removals during which every required component was connected.
	allPresent map[string]bool
}

// departure is an instance that disconnected while it had a namespace.
type departure struct {
	instance string
	uid      lifecycle.UID
}

func newWitness() witness {
	return witness{
		records: map[string]lifecycle.Record{}, provisioned: map[lifecycle.UID]bool{},
		failureReported: map[string]bool{}, approved: map[string]bool{}, writeFailed: map[string]bool{},
		removable: map[lifecycle.UID]bool{}, revocable: map[string]bool{}, departed: map[departure]time.Time{},
		unwantedSince: map[string]time.Time{}, removingSince: map[string]time.Time{}, lastHad: map[string]time.Time{},
		allPresent: map[string]bool{}, everApproved: map[string]bool{}, inSuspension: map[string]bool{}, wish: map[string]string{},
		suspendable: map[lifecycle.UID]bool{}, swept: map[lifecycle.UID]bool{}, surplusSince: map[string]time.Time{},
	}
}

func serving(phase lifecycle.Phase) bool {
	return phase == lifecycle.PhaseRegistering || phase == lifecycle.PhaseActive || phase == lifecycle.PhaseFailed
}

// kept reports whether a tenant's objects were to stay when its record was last read.
func (w *world) kept(record lifecycle.Record) bool {
	return serving(record.Phase) || w.inSuspension[record.Name]
}

func (w *world) checkStart() {
	for _, name := range names {
		record, listed := w.record(name), w.view[name]
		w.records[name], w.inSuspension[name] = record, w.machine.InSuspension(name)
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
		if strings.Contains(listed.Condition.Message, "removal held") && !listed.Selected && !record.RemovalHeld {
			w.broken("ignorance removes nothing", "a restart ended the hold of %s", name)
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
		wasKept := w.kept(before)
		// Reading every record after every input would be most of the run's time.
		if slices.Contains(changed, name) {
			w.records[name], w.inSuspension[name] = w.record(name), w.machine.InSuspension(name)
			w.checkTransition(before, w.records[name], wasKept)
		}
		w.witnessName(name)
	}
	w.checkBrake()
}

func (w *world) witnessName(name string) {
	record, view, truth := w.records[name], w.view[name], w.cluster.get(name)
	if wish := fmt.Sprint(view.UID, wanted(view), wanted(view) && view.Suspended); wish != w.wish[name] {
		w.wish[name] = wish
		delete(w.approved, name)
	}
	w.witnessSuspension(record, view, truth)
	if wanted(view) && w.kept(record) {
		delete(w.removable, view.UID)
		delete(w.revocable, name)
		delete(w.unwantedSince, name)
	} else if _, noted := w.unwantedSince[name]; !noted {
		w.unwantedSince[name] = w.now
	}
	graceOver := !wanted(view) && !record.RemovalHeld && (w.approved[name] || w.now.Sub(w.unwantedSince[name]) >= w.config.Timing.RemovalGrace)
	if !wanted(truth) && (graceOver || view.Terminating || view.UID != truth.UID || !w.kept(record)) {
		w.removable[truth.UID], w.revocable[name] = true, true
	}
	if record.Phase != lifecycle.PhaseDeregistering || w.kept(record) {
		delete(w.removingSince, name)
		delete(w.allPresent, name)
		delete(w.lastHad, name)
		return
	}
	if _, noted := w.removingSince[name]; !noted {
		w.removingSince[name] = w.now
	}
	if w.anyClientHas(record) {
		w.lastHad[name] = w.now
	}
	w.allPresent[name] = w.allPresent[name] || !slices.ContainsFunc(w.config.Components, func(c lifecycle.Component) bool {
		return c.Required && len(w.replicas(c.Name)) == 0
	})
}

func (w *world) witnessSuspension(record lifecycle.Record, view, truth lifecycle.Namespace) {
	switch {
	case w.inSuspension[record.Name] && (truth.Suspended || !wanted(truth)), view.Suspended && truth.Suspended && !record.RemovalHeld:
		w.suspendable[truth.UID] = true
	case serving(record.Phase) && !view.Suspended:
		delete(w.suspendable, view.UID)
	}
	if serving(record.Phase) {
		delete(w.swept, record.UID)
	}
}

func (w *world) replicas(component string) []*modelClient {
	return slices.DeleteFunc(slices.Clone(w.clients), func(c *modelClient) bool {
		return !c.connected() || c.hello.Component != component
	})
}

func (w *world) anyClientHas(record lifecycle.Record) bool {
	for d, at := range w.departed {
		if d.uid == record.UID && w.now.Sub(at) < w.config.Timing.RemovalTimeout {
			return true
		}
	}
	return slices.ContainsFunc(w.clients, func(c *modelClient) bool { return c.connected() && c.has(record.Name, record.UID) })
}

func (w *world) witnessDeparture(c *modelClient) {
	for _, record := range w.records {
		if c.has(record.Name, record.UID) && (w.kept(record) || record.Phase == lifecycle.PhaseDeregistering) {
			w.departed[departure{c.hello.Instance, record.UID}] = w.now
		}
	}
}

func (w *world) checkTransition(before, after lifecycle.Record, wasKept bool) {
	name, same := after.Name, before.UID == after.UID
	if before.Phase != after.Phase || before.Code != after.Code || !same {
		w.note("%s is %s %s", cmp.Or(string(after.UID), before.Name, name), cmp.Or(after.Phase, "forgotten"), after.Code)
	}
	switch {
	case same && wasKept && !w.kept(after):
		w.checkRemovalStart(before)
	case same && before.Phase == after.Phase:
	case after.Phase == lifecycle.PhaseActive:
		w.checkActivation(after)
		delete(w.failureReported, name)
	case same && before.Phase == lifecycle.PhaseActive && serving(after.Phase) && !w.failureReported[name]:
		w.broken("isolation", "%s was demoted with no failure reported", name)
	case same && serving(before.Phase) && !serving(after.Phase) && before.RemovalHeld:
		w.broken("ignorance removes nothing", "the held %s is suspended unapproved", name)
	case after.Phase == lifecycle.PhaseSuspended && !w.timedOut(name) && (w.anyClientHas(after) || !w.swept[after.UID]):
		w.broken("access outlives use", "%s is SUSPENDED before all have let go and swept", name)
	case after.Phase == lifecycle.PhaseRemoved && w.cluster.objectsOf(name).Any && !slices.Contains(w.drifted, name):
		w.broken("access outlives use", "%s is REMOVED while it has objects", name)
	}
	if !same || (!w.kept(after) && after.Phase != lifecycle.PhaseDeregistering) {
		maps.DeleteFunc(w.departed, func(d departure, _ time.Time) bool { return d.uid == before.UID })
	}
}

// timedOut reports whether the last input ended a withdrawal's wait.
func (w *world) timedOut(name string) bool {
	return slices.ContainsFunc(w.lastNotices, func(n lifecycle.Notice) bool { return n.Kind == lifecycle.NoticeRemovalTimeout && n.Name == name })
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

func (w *world) deleted(record lifecycle.Record) bool {
	view := w.view[record.Name]
	return view.UID != record.UID || view.UID == "" || view.Terminating
}

func (w *world) checkRemovalStart(before lifecycle.Record) {
	since, unwanted := w.unwantedSince[before.Name]
	switch {
	case w.deleted(before) || w.approved[before.Name]:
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
			served += count(w.inSuspension[name])
			continue
		}
		served++
		if (!wanted(w.view[name]) || (w.view[name].Suspended && !w.config.TrackOnly)) && !w.approved[name] {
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

func (w *world) checkEvent(c *modelClient, event delivery.Event) {
	name, uid := event.Namespace.Name, event.Namespace.UID
	for _, other := range c.unanswered {
		if slotOf(other) == slotOf(event) {
			w.broken("isolation", "%s has two events in flight for %s", c.hello.Instance, name)
		}
	}
	if event.Type == delivery.EventRemove {
		if w.cluster.get(name).UID == uid && !w.removable[uid] && !w.suspendable[uid] {
			w.broken("ignorance removes nothing", "%s is taken from %s while wanted", name, c.hello.Instance)
		}
		if view := w.view[name]; len(event.Namespace.AccessNamespaces) > 0 && (!c.hello.Sweeps || view.UID != uid || view.Terminating) {
			w.broken("only ours", "%s is told to sweep %s, which is gone", c.hello.Instance, uid)
		}
		return
	}
	if w.inSuspension[name] {
		w.broken("convergence", "%s is offered the suspended %s", c.hello.Instance, name)
	}
	if !slices.Contains(w.cluster.objects[name], c.hello.Component) && !slices.Contains(w.drifted, name) {
		w.broken("access outlives use", "%s hears of %s without access", c.hello.Instance, name)
	}
	if known := c.namespaces[slotOf(event)]; known.UID != "" && known.UID != uid {
		w.broken("one path", "%s gets %s while it has %s", c.hello.Instance, uid, known.UID)
	}
}

func (w *world) checkProvisioning(job lifecycle.ObjectsJob) {
	if job.Labels == nil && job.Access && !w.machine.Served(job.Name) || job.Labels != nil && job.Name != staticName && job.Labels[selectorLabel] == "" {
		w.broken("only ours", "%s is provisioned with labels that do not select it", job.Name)
	}
	if len(job.Prune) > 0 && w.records[job.Name].RemovalHeld {
		w.broken("ignorance removes nothing", "the held objects of %s are deleted", job.Name)
	}
	early := func(s lifecycle.Surplus, wait time.Duration) bool {
		return job.Prunes(s) && w.now.Sub(w.surplusSince[job.Name+s.Object]) < wait && !w.everApproved[job.Name]
	}
	if early(surplusQuota, w.config.Timing.RemovalGrace) {
		w.broken("ignorance removes nothing", "%s loses its quota within the grace", job.Name)
	}
	if early(surplusBinding, w.config.Timing.RemovalTimeout) {
		w.broken("access outlives use", "a component that left the config loses %s before the timeout", job.Name)
	}
}

// checkAccess must pass whenever no work is left: neither the grace nor the brake delays it.
func (w *world) checkAccess() {
	for _, name := range names {
		owners, truth := w.cluster.owners[name], w.cluster.get(name)
		if owners != "" && owners != truth.Labels[teamLabel] && w.kept(w.records[name]) && !w.failureReported[name] {
			w.broken("access ends", "the group %s keeps its access to %s", owners, name)
		}
	}
}

func (w *world) checkRevocation(name string) {
	record, timing := w.records[name], w.config.Timing
	if !w.revocable[name] {
		w.broken("ignorance removes nothing", "the objects of %s are deleted while it is wanted", name)
	}
	timeout := w.removingSince[name].Add(timing.RemovalTimeout)
	if w.now.Before(timeout) && (w.anyClientHas(record) || !w.allPresent[name]) {
		w.broken("access outlives use", "%s is revoked before all have let go", name)
	}
	if w.now.Before(timeout) && record.UID != "" && !w.swept[record.UID] {
		w.broken("access outlives use", "%s is revoked unswept", name)
	}
	letGo := w.removingSince[name]
	if had, ok := w.lastHad[name]; ok {
		letGo = slices.MinFunc([]time.Time{had, timeout}, time.Time.Compare)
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
