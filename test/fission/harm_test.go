//go:build fission

package fission_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// timerTolerance allows for a busy node, and for cron, which rounds to whole seconds.
const timerTolerance = 3 * time.Second

// harm is something that a tenant would notice.
type harm struct{ kind, detail string }

type workload struct{ kind, name string }

// snapshot is the state of the residents at one moment.
type snapshot struct {
	protocol.Record
	workloads map[types.UID]workload
	// outdated are the pods that Fission alone replaces when its executor starts.
	outdated []types.UID
}

var workloadKinds = map[string]schema.GroupVersionResource{
	"Pod":        corev1.SchemeGroupVersion.WithResource("pods"),
	"Service":    corev1.SchemeGroupVersion.WithResource("services"),
	"Deployment": appsv1.SchemeGroupVersion.WithResource("deployments"),
}

func takeSnapshot(t rig.T) snapshot {
	t.Helper()
	client, err := metadata.NewForConfig(plane.Config)
	rig.Must(t, err)
	s := snapshot{Record: callerRecord(t), workloads: map[types.UID]workload{}}
	for _, r := range residents {
		for kind, resource := range workloadKinds {
			list, err := client.Resource(resource).Namespace(string(r.tenant)).List(t.Context(), metav1.ListOptions{})
			rig.Must(t, err)
			for _, object := range list.Items {
				if object.DeletionTimestamp == nil {
					s.workloads[object.UID] = workload{kind, object.Namespace + "/" + object.Name}
				}
			}
		}
		s.outdated = append(s.outdated, r.outdatedPods(t, client)...)
	}
	return s
}

// outdatedPods finds the newdeploy pods that hold an old resourceVersion of their
// Function. Fission puts that version into the pod's command and then writes the
// Function's status, so the next executor to start makes a different pod template.
func (r *resident) outdatedPods(t rig.T, client metadata.Interface) []types.UID {
	t.Helper()
	function, err := client.Resource(cluster.FissionResource("Function")).Namespace(string(r.tenant)).Get(t.Context(), "newdeploy", metav1.GetOptions{})
	rig.Must(t, err)
	current := fmt.Sprintf(`"resourceVersion":%q`, function.ResourceVersion)
	var uids []types.UID
	for _, pod := range podsOf(t, string(r.tenant), "functionName=newdeploy") {
		if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return strings.Contains(strings.Join(c.Command, " "), current) }) {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05.000") }

func deletedWorkloads(before, after snapshot, executorRestarted bool) []harm {
	var found []harm
	for uid, w := range before.workloads {
		expected := executorRestarted && slices.Contains(before.outdated, uid)
		if _, kept := after.workloads[uid]; !kept && !expected {
			found = append(found, harm{w.kind + " deleted", w.name})
		}
	}
	return found
}

// interval is by the caller's clock.
type interval struct{ from, to time.Time }

// failedCalls allows only what Fission alone does while it has no executor: a router
// asks the executor for a newdeploy function's address again each minute. A
// poolmgr function's warm pod needs no executor.
func failedCalls(before, after snapshot, executorDown interval) []harm {
	var found []harm
	for _, f := range after.Failures[len(before.Failures):] {
		duringOutage := f.Start.Before(executorDown.to) && f.End.After(executorDown.from)
		timedOut := f.Status == 0 && strings.Contains(f.Detail, "Client.Timeout")
		if duringOutage && strings.HasSuffix(f.URL, "/newdeploy") && (timedOut || f.Status >= http.StatusInternalServerError) {
			continue
		}
		found = append(found, harm{"call failed", fmt.Sprintf("%s at %s: status %d: %s", f.URL, clock(f.Start), f.Status, strings.TrimSpace(f.Detail))})
	}
	return found
}

// firings returns when a timer has fired.
func (r *resident) firings(record protocol.Record, timer string) []time.Time {
	var times []time.Time
	for _, i := range record.Invocations {
		if i.Tenant == string(r.tenant) && i.Timer == timer {
			times = append(times, i.At)
		}
	}
	return times
}

// mistimedFirings judges each firing between the snapshots by the one before it.
func mistimedFirings(before, after snapshot) []harm {
	var found []harm
	for _, r := range residents {
		for _, timer := range slices.Sorted(maps.Keys(timers)) {
			period, last := timers[timer], r.timersCreated
			for _, at := range r.firings(after.Record, timer) {
				gap := at.Sub(last)
				last = at
				detail := fmt.Sprintf("%s/%s fired at %s, after %.1f s", r.tenant, timer, clock(at), gap.Seconds())
				switch {
				case at.Before(before.Now):
				case gap > period+timerTolerance:
					found = append(found, harm{"timer late", detail})
				case gap < period-timerTolerance:
					found = append(found, harm{"timer doubled", detail})
				}
			}
			if gap := after.Now.Sub(last); gap > period+timerTolerance {
				found = append(found, harm{"timer late", fmt.Sprintf("%s/%s has not fired for %.1f s", r.tenant, timer, gap.Seconds())})
			}
		}
	}
	return found
}

// replayedEvents allows each object to be reported again a number of times between the snapshots.
func replayedEvents(before, after snapshot, allowed int) []harm {
	var found []harm
	seen, replays := map[string]bool{}, map[string]int{}
	for index, i := range after.Invocations {
		if i.Added == "" {
			continue
		}
		object := i.Tenant + "/" + i.Added
		if seen[object] && index >= len(before.Invocations) {
			if replays[object]++; replays[object] > allowed {
				found = append(found, harm{"event replayed", object + " at " + clock(i.At)})
			}
		}
		seen[object] = true
	}
	return found
}

func lostArchives(t rig.T) []harm {
	t.Helper()
	var found []harm
	stored := storedArchives(t)
	for _, r := range residents {
		for _, id := range r.archives {
			if !slices.Contains(stored, id) {
				found = append(found, harm{"archive lost", id})
			}
		}
	}
	return found
}
