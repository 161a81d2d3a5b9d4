//go:build fission

package fission_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// resident is a tenant that stays through all scenarios, and must notice none of
// them. It has a built package, a function of each executor, the timers and a
// watch trigger.
type resident struct {
	tenant
	archives []string
	// timersCreated is by the caller's clock.
	timersCreated time.Time
}

var (
	// residents has two, so that a fault in the first one leaves a healthy neighbour.
	residents []*resident
	// atStart is what the residents had before the first scenario.
	atStart snapshot
	// unusedArchive belongs to no package, so it shows when the pruner has run.
	unusedArchive string

	// Each resident has one function of each executor, under that name.
	executors = []string{"poolmgr", "newdeploy"}
	timers    = map[string]time.Duration{"every-6s": 6 * time.Second, "every-1m": time.Minute}
)

func startResidents(t rig.T) {
	residents = []*resident{{tenant: newTenant(t, "first")}, {tenant: newTenant(t, "second")}}
	for _, r := range residents {
		r.onboard(t)
	}
	startFunctions(t)

	unusedArchive = uploadUnusedArchive(t)
	putTo(t, "caller", "targets", targets())
	for _, r := range residents {
		r.apply(t, "watch.yaml")
		r.timersCreated = callerRecord(t).Now
		for name, period := range timers {
			r.apply(t, "timer.yaml", "$TIMER", name, "$PERIOD", period.String())
		}
	}
	sendEvents(t)
	awaitAnswers(t)
	atStart = takeSnapshot(t)
}

// startFunctions takes each step in all residents before the next, so that their pods start together.
func startFunctions(t rig.T) {
	for _, r := range residents {
		r.apply(t, "environment.yaml")
	}
	for _, r := range residents {
		r.archives = r.build(t, "hello")
		for _, executor := range executors {
			r.addFunction(t, executor, executor, "hello")
		}
	}
	for _, r := range residents {
		for _, executor := range executors {
			r.awaitRoute(t, executor)
		}
	}
}

func uploadUnusedArchive(t rig.T) string {
	output := run(t, *fissionCLI, "archive", "upload", "--name", residents[0].writeSource(t))
	_, id, _ := strings.Cut(strings.TrimSpace(output), "ID: ")
	if !slices.Contains(storedArchives(t), id) {
		t.Fatalf("storagesvc does not list the upload: %s", output)
	}
	return id
}

func (r *resident) url(route string) string {
	return "http://router." + fissionNamespace + ".svc" + r.path(route)
}

func targets() []protocol.Target { return targetsWithin(10 * time.Second) }

func targetsWithin(timeout time.Duration) []protocol.Target {
	var all []protocol.Target
	for _, r := range residents {
		for _, executor := range executors {
			all = append(all, protocol.Target{URL: r.url(executor), Answer: r.answer(), Timeout: timeout})
		}
	}
	return all
}

// sendEvents creates an object in each resident, and waits until its watch trigger has reported it.
func sendEvents(t rig.T) {
	t.Helper()
	name := "event-" + rand.String(8)
	for _, r := range residents {
		r.apply(t, "event.yaml", "$EVENT", name)
	}
	for _, r := range residents {
		rig.Await(t, fmt.Sprintf("the watch trigger of %s to report %s", r.tenant, name), func() error {
			if !slices.ContainsFunc(callerRecord(t).Invocations, func(i protocol.Invocation) bool { return i.Tenant == string(r.tenant) && i.Added == name }) {
				return errors.New("it has not")
			}
			return nil
		})
	}
}

// awaitCaughtUp waits until the components act on new objects again. A stale
// cache does its harm when it catches up, so a scenario must not end before that.
func awaitCaughtUp(t rig.T) {
	t.Helper()
	awaitReadyPods(t, fissionNamespace)
	newTenant(t, "empty").onboard(t)
	route := "route-" + rand.String(8)
	for _, r := range residents {
		r.awaitCondition(t, corev1.ConditionTrue)
		r.apply(t, "route.yaml", "$ROUTE", route, "$FUNCTION", "poolmgr")
		r.awaitRoute(t, route)
	}
	sendEvents(t)
	awaitAnswers(t)
}
