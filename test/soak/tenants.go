package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// These are what tenants and their tools do to labels and to our objects, and the
// two rules that must hold all the same: data stays, and access ends.

const (
	// A tenant with this label has a claim, and a binding for the group that it names.
	teamLabel  = "team"
	ownersName = "owners"
	claimName  = "data"
	// ownPrefix starts the names of what a tenant makes with our labels.
	ownPrefix = "own-"
)

func (w *world) setTeam(t *tenant, team string) {
	w.in.Await("to change the team of "+t.name, func() error { return w.in.TrySetLabel(t.name, teamLabel, team) })
}

// slipTeam takes the tenant out of its profile for a while.
func (w *world) slipTeam(t *tenant, away time.Duration) {
	w.setTeam(t, "blue")
	w.sleep(time.Second)
	w.setTeam(t, "")
	w.sleep(away)
	w.setTeam(t, "red")
}

func (w *world) copyLabels(t *tenant, round int) {
	configMaps := w.in.Cluster.Client.CoreV1().ConfigMaps(t.name)
	w.in.Await("to copy labels in "+t.name, func() error {
		ours, err := configMaps.Get(w.t.Context(), templateName, metav1.GetOptions{})
		if err == nil {
			copied := metav1.ObjectMeta{Name: fmt.Sprint(ownPrefix, round), Labels: ours.Labels, Annotations: ours.Annotations}
			_, err = configMaps.Create(w.t.Context(), &corev1.ConfigMap{ObjectMeta: copied}, metav1.CreateOptions{})
		}
		if apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

// editBindings takes our label off two bindings, and gives one of them to another group.
func (w *world) editBindings(t *tenant) {
	const relabel = `"metadata": {"labels": {"app.kubernetes.io/managed-by": "a-tool"}}`
	for name, patch := range map[string]string{
		w.in.RoleName("executor"): `{` + relabel + `}`,
		ownersName:                `{` + relabel + `, "subjects": [{"kind": "Group", "name": "others"}]}`,
	} {
		w.in.Await("to edit a binding of "+t.name, func() error {
			_, err := w.in.Cluster.Client.RbacV1().RoleBindings(t.name).Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
}

// lingeringAccess finds the bindings, whatever their labels, that the config and the tenant's labels do not give.
func (w *world) lingeringAccess(v view) (found []finding) {
	for _, binding := range v.bindings {
		t, namespace := w.tenants[binding.Namespace], v.namespaces[binding.Namespace]
		if t == nil || namespace == nil {
			continue
		}
		otherGroup := slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name != namespace.Labels[teamLabel] })
		if !t.selected || binding.Name == ownersName && otherGroup {
			found = append(found, finding{keptAccess, fmt.Sprintf("%s/%s still binds %v", t.name, binding.Name, binding.Subjects)})
		}
	}
	return found
}

// judgeDeletion judges a delete that the registry sent, whether or not the API server carried it out.
func (w *world) judgeDeletion(write cluster.Request) {
	switch t := w.tenants[write.Namespace]; {
	case write.Name == claimName || strings.HasPrefix(write.Name, ownPrefix):
		w.tally.note(lostData, "the registry sent %s", write)
	case write.Name == ownersName:
	case t == nil || !t.mayBeRemoved(write.Time):
		w.tally.note(wrongfulRemoval, "the registry sent %s", write)
	}
}
