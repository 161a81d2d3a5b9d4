package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	// accessObjects is two accounts and five bindings.
	accessObjects = 7
	// profileObjects is the template's object and the copy.
	profileObjects = 2
)

// settle is the checkpoint after each round. With the faults over, and no
// reconnect or resync to help, everything must come to match the truth. It
// returns how long that took.
func (w *world) settle() time.Duration {
	began := time.Now()
	w.checkpoints++
	w.relabel(w.marker, w.checkpoints)
	var differences []finding
	err := cluster.Poll(w.t.Context(), "the round to settle", func(ctx context.Context) error {
		w.revive()
		view, err := w.look(ctx)
		if err != nil {
			return err
		}
		for name, namespace := range view.namespaces {
			if t := w.tenants[name]; t != nil {
				t.uid = namespace.UID
			}
		}
		if differences = w.compare(view); len(differences) > 0 {
			return errors.New(differences[0].detail)
		}
		return nil
	})
	took := time.Since(began)
	rig.Must(w.t, w.t.Context().Err())
	if err != nil && len(differences) == 0 {
		w.tally.note(neverConverged, "%v", err)
	}
	for _, difference := range differences {
		w.tally.note(difference.kind, "%s", difference.detail)
	}

	w.judgeRemovals()
	for _, t := range w.tenants {
		t.removableFrom, t.suspendedFrom, t.relabelledAt = time.Time{}, time.Time{}, time.Time{}
	}
	if err == nil {
		w.sample()
	}
	return took
}

// view is the state of every party at about one time.
type view struct {
	namespaces map[string]*corev1.Namespace
	records    map[string]*rig.Record
	// objects counts those that are as they should be, and copies has what each copy holds.
	objects  map[string]int
	copies   map[string]string
	bindings []rbacv1.RoleBinding
	// uids has each component's UIDs by name, and told when each was last added or resynced.
	uids []map[string]string
	told []map[string]time.Time
}

func (w *world) look(ctx context.Context) (view, error) {
	// The checkpoint should not take the processor from what it waits for.
	w.sleep(250 * time.Millisecond)
	v := view{namespaces: map[string]*corev1.Namespace{}, records: map[string]*rig.Record{}, objects: map[string]int{}, copies: map[string]string{}}
	kube, ours := w.in.Cluster.Client, metav1.ListOptions{LabelSelector: w.in.Selector()}
	records, err1 := w.admin.ListNamespaces(ctx, &nsregistryv1.ListNamespacesRequest{})
	namespaces, err2 := kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	accounts, err3 := kube.CoreV1().ServiceAccounts("").List(ctx, ours)
	bindings, err4 := kube.RbacV1().RoleBindings("").List(ctx, metav1.ListOptions{})
	configMaps, err5 := kube.CoreV1().ConfigMaps("").List(ctx, ours)
	secrets, err6 := kube.CoreV1().Secrets("").List(ctx, ours)
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return v, err
	}
	for _, record := range records.GetNamespaces() {
		v.records[record.GetName()] = record
	}
	for i, namespace := range namespaces.Items {
		v.namespaces[namespace.Name] = &namespaces.Items[i]
	}
	for _, account := range accounts.Items {
		v.objects[account.Labels[config.LabelTenant]]++
	}
	v.bindings = bindings.Items
	for _, binding := range bindings.Items {
		if binding.Labels[config.LabelManagedBy] == config.ManagedBy && binding.Name != ownersName && !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == cluster.HostileManager }) {
			v.objects[binding.Labels[config.LabelTenant]]++
		}
	}
	for _, configMap := range configMaps.Items {
		if configMap.Data["tenant"] == configMap.Namespace {
			v.objects[configMap.Namespace]++
		}
	}
	for _, secret := range secrets.Items {
		v.objects[secret.Namespace]++
		v.copies[secret.Namespace] = string(secret.Data["round"])
	}
	for _, c := range w.components {
		w.checkAlive(c)
		uids, err := c.Namespaces()
		if err != nil {
			return v, err
		}
		told := map[string]time.Time{}
		for _, event := range rig.Events(c.Process) {
			if event.Event != "remove" && event.Error == "" {
				told[event.Namespace] = event.Time
			}
		}
		v.uids, v.told = append(v.uids, uids), append(v.told, told)
	}
	return v, nil
}

func (w *world) compare(v view) []finding {
	differences := w.lingeringAccess(v)
	for name, t := range w.tenants {
		if !w.isRight(t, v) {
			differences = append(differences, finding{neverConverged, fmt.Sprintf(
				"%s (selected: %t, suspended: %t) has %d objects, the copy %q of %q, the condition %q and the record %v",
				name, t.selected, t.suspended, v.objects[name], v.copies[name], w.source, w.reason(v.namespaces[name]), v.records[name])})
		}
		var uid string
		served := t.selected && !t.suspended
		if namespace := v.namespaces[name]; namespace != nil && served {
			uid = string(namespace.UID)
		}
		for i, c := range w.components {
			if v.uids[i][name] != uid {
				differences = append(differences, finding{lostEvent, fmt.Sprintf("a %s has %s as %q, not %q", c.name, name, v.uids[i][name], uid)})
			} else if served && !v.told[i][name].After(t.relabelledAt) {
				differences = append(differences, finding{lostEvent, fmt.Sprintf("a %s does not serve the latest labels of %s", c.name, name)})
			}
		}
	}
	return differences
}

func (w *world) reason(namespace *corev1.Namespace) string {
	if namespace == nil {
		return ""
	}
	return w.in.ConditionOf(namespace).Reason
}

// isRight judges a tenant's record, condition and objects.
func (w *world) isRight(t *tenant, v view) bool {
	namespace, record, objects := v.namespaces[t.name], v.records[t.name], v.objects[t.name]
	reason := w.reason(namespace)
	switch {
	case !t.selected:
		return (record == nil || record.GetPhase() == rig.Removed) && reason == "" && objects == 0
	case namespace == nil || record.GetUid() != string(namespace.UID) || !maps.Equal(record.GetLabels(), namespace.Labels):
		return false
	case t.suspended:
		// That its objects stay is for judgeRemovals: it may have been suspended before it had any.
		return record.GetPhase() == nsregistryv1.Phase_PHASE_SUSPENDED && reason == "Suspended"
	case record.GetPhase() != rig.Active || reason != "Active":
		return false
	case t.name == w.in.Static:
		return objects == accessObjects
	default:
		return objects == accessObjects+profileObjects && v.copies[t.name] == w.source
	}
}

// judgeRemovals goes through what the components and the audit log have
// recorded since the last checkpoint.
func (w *world) judgeRemovals() {
	since := w.judgedUntil
	w.judgedUntil = time.Now()
	isNew := func(at time.Time) bool { return !at.Before(since) && at.Before(w.judgedUntil) }

	for _, c := range w.components {
		for _, run := range c.Runs() {
			for _, event := range rig.Events(run) {
				if t := w.tenants[event.Namespace]; t != nil && isNew(event.Time) {
					w.judgeEvent(c, t, event)
				}
			}
		}
	}
	for _, write := range w.in.Writes(since) {
		if write.Verb == "delete" && isNew(write.Time) {
			w.judgeDeletion(write)
		}
	}
}

func (w *world) judgeEvent(c *component, t *tenant, event rig.Event) {
	w.tally.events++
	at := event.Time.Format("15:04:05.000")
	if event.Event == "remove" && !t.mayBeWithdrawn(event.Time) {
		w.tally.note(wrongfulRemoval, "a %s removed %s at %s", c.name, t.name, at)
	}
	// A restarted component has to hear of every tenant again, so only witnesses count.
	if c.witness && t.steady {
		w.tally.note(needlessEvent, "a %s got a %s of %s at %s", c.name, event.Event, t.name, at)
	}
}
