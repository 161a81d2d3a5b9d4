package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// A soak that cannot fail proves nothing, so these feed its judges bad news.

func TestOnlyARemovalAfterTheGraceIsJustified(t *testing.T) {
	now := time.Now()
	w := &world{tally: newTally()}
	for _, subject := range []*tenant{
		{name: "untouched"}, {name: "in-grace", removableFrom: now.Add(time.Second)}, {name: "due", removableFrom: now},
		{name: "suspended", suspendedFrom: now},
	} {
		w.judgeEvent(&component{name: "router"}, subject, rig.Event{Event: "remove", Time: now})
	}

	found := w.tally.findings[wrongfulRemoval]
	require.Len(t, found, 2)
	require.Contains(t, found[0], "untouched")
	require.Contains(t, found[1], "in-grace")
}

func TestDeletingDataIsNeverJustified(t *testing.T) {
	now := time.Now()
	w := &world{tally: newTally(), tenants: map[string]*tenant{"a": {removableFrom: now}}}
	for _, name := range []string{claimName, ownPrefix + "1", templateName} {
		w.judgeDeletion(cluster.Request{Namespace: "a", Name: name, Time: now})
	}
	require.Len(t, w.tally.findings[lostData], 2)
}

func TestAnyEventForASteadyTenantCountsAtAWitness(t *testing.T) {
	w := &world{tally: newTally()}
	for _, witness := range []bool{true, false} {
		w.judgeEvent(&component{witness: witness}, &tenant{steady: true}, rig.Event{Event: "resync"})
	}
	require.Len(t, w.tally.findings[needlessEvent], 1)
}

func TestEachDifferenceFromTheTruthIsFound(t *testing.T) {
	relabelled := time.Now()
	w := &world{
		in:         &rig.Install{Install: config.DefaultInstall()},
		source:     "2",
		components: []*component{{name: "router"}},
		tenants:    map[string]*tenant{"a": {name: "a", selected: true, relabelledAt: relabelled}, "gone": {name: "gone"}},
	}
	kinds := func(spoil func(view)) (kinds []findingKind) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: "1"}}
		namespace.Status.Conditions = []corev1.NamespaceCondition{{Type: "FissionReady", Reason: "Active"}}
		v := view{
			namespaces: map[string]*corev1.Namespace{"a": namespace},
			records:    map[string]*rig.Record{"a": {Uid: "1", Phase: rig.Active}},
			bindings:   []rbacv1.RoleBinding{{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: ownersName}, Subjects: []rbacv1.Subject{{}}}},
			objects:    map[string]int{"a": accessObjects + profileObjects},
			copies:     map[string]string{"a": "2"},
			uids:       []map[string]string{{"a": "1"}},
			told:       []map[string]time.Time{{"a": relabelled.Add(time.Second)}},
		}
		spoil(v)
		for _, difference := range w.compare(v) {
			kinds = append(kinds, difference.kind)
		}
		return kinds
	}

	require.Empty(t, kinds(func(view) {}))
	for kind, spoilers := range map[findingKind][]func(view){
		lostEvent: {
			func(v view) { delete(v.uids[0], "a") },
			func(v view) { v.uids[0]["a"] = "an earlier UID" },
			func(v view) { v.uids[0]["gone"] = "2" },
			func(v view) { v.told[0]["a"] = relabelled.Add(-time.Second) },
		},
		keptAccess: {
			func(v view) { v.bindings[0].Subjects[0].Name = "another-team" },
			func(v view) { v.bindings[0].Namespace, v.namespaces["gone"] = "gone", &corev1.Namespace{} },
		},
		neverConverged: {
			func(v view) { v.records["a"].Phase = rig.Failed },
			func(v view) { v.namespaces["a"].Status.Conditions = nil },
			func(v view) { v.objects["a"]-- },
			func(v view) { v.copies["a"] = "1" },
			func(v view) { v.objects["gone"]++ },
		},
	} {
		for i, spoil := range spoilers {
			require.Equal(t, []findingKind{kind}, kinds(spoil), "spoiler %d", i)
		}
	}
}

func TestALeakIsNotLevelButASpikeIs(t *testing.T) {
	of := func(goroutines ...int64) *life {
		l := &life{}
		for _, count := range goroutines {
			l.samples = append(l.samples, footprint{goroutines: count})
		}
		return l
	}
	require.False(t, of(100, 110, 120, 130, 140, 150).level())
	require.True(t, of(100, 102, 100, 104, 101, 190).level())
}
