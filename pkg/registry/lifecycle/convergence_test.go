package lifecycle_test

import (
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// checkConverged must pass once faults have stopped for long enough.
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
		case w.inSuspension[name] || (wanted(truth) && truth.Suspended && !record.RemovalHeld):
			w.checkSuspended(record, truth)
		case wanted(truth):
			if record.Phase != lifecycle.PhaseActive || truth.Condition.Reason != lifecycle.ReasonActive {
				w.broken("convergence", "%s stays %s (%s), with condition %q", name, record.Phase, record.Reason, truth.Condition.Reason)
			}
			w.checkAllHave(truth)
		case record.RemovalHeld:
			w.checkAllHave(truth)
		default:
			w.checkGone(record, truth)
		}
		if owners := w.cluster.owners[name]; owners != "" && owners != truth.Labels[teamLabel] && name != w.brokenAccess {
			w.broken("access ends", "the group %s keeps its access to %s", owners, name)
		}
		if len(w.cluster.surplus[name]) > 0 && !record.RemovalHeld && name != w.brokenAccess {
			w.broken("convergence", "%s keeps objects that the config does not want", name)
		}
	}
}

func (w *world) checkAllHave(ns lifecycle.Namespace) {
	for _, c := range w.clients {
		for _, part := range c.parts() {
			known := c.namespaces[slot{part, ns.Name}]
			mayLack := !ns.Selected && !slices.Contains(w.cluster.objects[ns.Name], c.hello.Component)
			if !c.synced || (!mayLack && (known.UID != ns.UID || known.Version == "")) {
				w.broken("convergence", "%s %s has %+v for %s", c.hello.Instance, part, known, ns.UID)
			}
		}
	}
}

func (w *world) checkGone(record lifecycle.Record, truth lifecycle.Namespace) {
	if w.kept(record) || record.Phase == lifecycle.PhaseDeregistering {
		w.broken("convergence", "%s stays %s: %s", truth.Name, record.Phase, record.Reason)
	}
	if w.cluster.objectsOf(truth.Name).Any || truth.Condition.Reason != "" {
		w.broken("convergence", "%s keeps objects or its condition", truth.Name)
	}
	w.checkNoneHas(truth)
}

func (w *world) checkSuspended(record lifecycle.Record, truth lifecycle.Namespace) {
	rightly := (wanted(truth) && truth.Suspended && w.requiredBound(truth.Name)) || (!wanted(truth) && record.RemovalHeld)
	if !rightly || record.Phase != lifecycle.PhaseSuspended || truth.Condition.Reason != lifecycle.ReasonSuspended {
		w.broken("convergence", "%s stays %s (%s), with condition %q", truth.Name, record.Phase, record.Reason, truth.Condition.Reason)
	}
	w.checkNoneHas(truth)
}

func (w *world) checkNoneHas(truth lifecycle.Namespace) {
	for _, c := range w.clients {
		for at := range c.namespaces {
			if at.name == truth.Name {
				w.broken("convergence", "%s still has %s", c.hello.Instance, truth.Name)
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
