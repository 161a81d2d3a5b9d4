package main

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// tenant is what the soak has done to one namespace. During a round, only the
// tenant's own change touches it.
type tenant struct {
	name                        string
	exists, selected, suspended bool
	// uid is as of the last checkpoint.
	uid types.UID
	// removableFrom is the earliest time at which this round's change justifies
	// a removal. If it is zero, none is justified.
	removableFrom time.Time
	// suspendedFrom is the same for taking it from the components, but not its objects.
	suspendedFrom time.Time
	// relabelledAt is when this round began to change another label.
	relabelledAt time.Time
	// steady is true if nothing at all should happen to the tenant.
	steady bool
}

func (t *tenant) mayBeRemoved(at time.Time) bool {
	return !t.removableFrom.IsZero() && !at.Before(t.removableFrom)
}

func (t *tenant) mayBeWithdrawn(at time.Time) bool {
	return t.mayBeRemoved(at) || (!t.suspendedFrom.IsZero() && !at.Before(t.suspendedFrom))
}

// drawChanges plans one change for each churning tenant, and one of the copies' source.
func (w *world) drawChanges(round int) []func() {
	rotateAfter := w.between(0, 12*time.Second)
	changes := []func(){func() {
		w.sleep(rotateAfter)
		w.rotateSource(round)
	}}
	for _, t := range w.churning {
		// From a blip, through each step of a removal, to after its end.
		away := w.between(0, 3*grace)
		choices := []func(){
			func() { w.unselect(t) },
			func() { w.unselectFor(t, away) },
			func() { w.unselectFor(t, away/4) },
			func() { w.relabel(t, round) },
			func() { w.setSuspended(t, !t.suspended) },
			func() { w.setSuspended(t, true); w.sleep(away / 2); w.setSuspended(t, false) },
			func() { w.setTeam(t, "blue") },
			func() { w.setTeam(t, "") },
			func() { w.slipTeam(t, away) },
			func() { w.copyLabels(t, round); w.unselectFor(t, away) },
			func() { w.editBindings(t) },
			func() { w.unselect(t); w.sleep(grace); w.editBindings(t) },
			func() { w.remove(t) },
			func() { w.remove(t); w.create(t) },
		}
		change, after := choices[w.rand.IntN(len(choices))], w.between(0, 12*time.Second)
		if !t.exists {
			change = func() { w.create(t) }
		} else if !t.selected {
			change = func() { w.setSelected(t, true) }
		}
		changes = append(changes, func() {
			w.sleep(after)
			change()
			w.tally.countChange()
		})
	}
	return changes
}

// Each of these is retried through an outage of the API server.

func (w *world) setSelected(t *tenant, selected bool) {
	value := map[bool]string{true: "true"}[selected]
	w.in.Await("to label "+t.name, func() error { return w.in.TrySetLabel(t.name, w.in.LabelKey, value) })
	t.selected = selected
}

func (w *world) setSuspended(t *tenant, suspended bool) {
	if suspended {
		t.suspendedFrom = time.Now()
	}
	value := map[bool]string{true: "true"}[suspended]
	w.in.Await("to suspend or resume "+t.name, func() error { return w.in.TrySetLabel(t.name, config.LabelSuspended, value) })
	t.suspended = suspended
}

func (w *world) rotateSource(round int) {
	w.source = strconv.Itoa(round)
	secret := applycorev1.Secret(copyName, w.in.Namespace).WithData(map[string][]byte{"round": []byte(w.source)})
	w.in.Await("to rotate the source", func() error {
		_, err := w.in.Cluster.Client.CoreV1().Secrets(w.in.Namespace).Apply(w.t.Context(), secret, metav1.ApplyOptions{FieldManager: "soak"})
		return err
	})
}

func (w *world) unselect(t *tenant) {
	t.removableFrom = time.Now().Add(grace)
	w.setSelected(t, false)
}

func (w *world) unselectFor(t *tenant, away time.Duration) {
	w.unselect(t)
	w.sleep(away)
	w.setSelected(t, true)
	if time.Now().Before(t.removableFrom) {
		t.removableFrom = time.Time{}
	}
}

func (w *world) relabel(t *tenant, round int) {
	t.relabelledAt = time.Now()
	w.in.Await("to relabel "+t.name, func() error { return w.in.TrySetLabel(t.name, "round", strconv.Itoa(round)) })
}

func (w *world) remove(t *tenant) {
	t.removableFrom = time.Now()
	w.in.Await("to delete "+t.name, func() error { return w.in.Cluster.DeleteNamespace(w.t.Context(), t.name) })
	t.exists, t.selected, t.suspended = false, false, false
}

func (w *world) create(t *tenant) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name, Labels: rig.Labels{w.in.LabelKey: "true"}}}
	w.in.Await("to create "+t.name, func() error {
		_, err := w.in.Cluster.Client.CoreV1().Namespaces().Create(w.t.Context(), namespace, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
	t.exists, t.selected = true, true
}
