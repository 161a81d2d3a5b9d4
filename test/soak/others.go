package main

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// These are the faults of a cluster that others also run.

func (w *world) drawHostile(tenant string) cluster.HostileOptions {
	bindings, core := rbacv1.SchemeGroupVersion.WithResource("rolebindings"), corev1.SchemeGroupVersion.WithResource
	choices := []cluster.HostileOptions{
		{Resource: bindings, Namespace: tenant, Name: w.in.RoleName("router"), Edit: cluster.AddSubject},
		{Resource: bindings, Namespace: tenant, Name: w.in.RoleName("fetcher")},
		{Resource: core("secrets"), Namespace: tenant, Name: copyName},
		{Resource: core("configmaps"), Namespace: tenant, Name: templateName},
		{Resource: core("namespaces"), Name: tenant, Edit: cluster.DropConditions, Status: true},
	}
	return choices[w.rand.IntN(len(choices))]
}

// drawWebhook makes writes slow, or slow enough to fail.
func (w *world) drawWebhook() cluster.WebhookOptions {
	return cluster.WebhookOptions{
		Resources: []string{"rolebindings", "serviceaccounts", "secrets"},
		Delay:     w.between(200*time.Millisecond, 6*time.Second),
		Timeout:   3 * time.Second,
	}
}

// backup is a snapshot of etcd, and what was true when it was taken.
type backup struct {
	snapshot cluster.Snapshot
	tenants  map[string]tenant
	source   string
}

// backUp is for a settled world.
func (w *world) backUp() backup {
	snapshot, err := w.in.Cluster.Snapshot()
	rig.Must(w.t, err)
	b := backup{snapshot: snapshot, tenants: map[string]tenant{}, source: w.source}
	for name, t := range w.tenants {
		b.tenants[name] = *t
	}
	return b
}

// restore takes the truth back with the cluster. Only a tenant that the backup
// does not have as it is now may be taken away.
func (w *world) restore(b backup) {
	for name, t := range w.tenants {
		then := b.tenants[name]
		if !then.selected || then.uid != t.uid {
			then.removableFrom = time.Now()
		} else if then.suspended {
			then.suspendedFrom = time.Now()
		}
		*t = then
	}
	w.source = b.source
	rig.Must(w.t, w.in.Cluster.Restore(w.t.Context(), b.snapshot))
	w.tally.countFault(restoreEtcd)
	w.apiServerStarted = time.Now()
	w.t.Logf("etcd was restored to before that round, and all settled in %s", w.settle().Round(100*time.Millisecond))
}
