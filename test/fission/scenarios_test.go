//go:build fission

package fission_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
)

// The faults of the first resident. With only Fission's kinds in trouble, the
// executor could see a tenant's workloads without the objects that own them.
var (
	slow           = protocol.Fault{Delay: 10 * time.Second}
	refused        = protocol.Fault{Refuse: true}
	slowFission    = protocol.Fault{Delay: slow.Delay, Group: "fission.io"}
	refusedFission = protocol.Fault{Refuse: true, Group: "fission.io"}
)

// scenarios run in this order, on one install. The last two measure from the
// start, so after the others they have little left to wait for.
var scenarios = []struct {
	name string
	play func(*scenario)
}{
	{"tenants-come-and-go", tenantsComeAndGo},
	{"resync-and-label", resyncAndLabel},
	{"registry-restart", registryRestart},
	{"sidecar-restart", sidecarRestart},
	{"executor-restart", executorRestart},
	{"sidecar-restart-slow", sidecarRestartWith(slow)},
	{"executor-restart-slow", executorRestartWith(slow)},
	{"executor-restart-slow-fission-kinds", executorRestartWith(slowFission)},
	{"sidecar-restart-refused", sidecarRestartWith(refused)},
	{"executor-restart-refused", executorRestartWith(refused)},
	{"executor-restart-refused-fission-kinds", executorRestartWith(refusedFission)},
	{"hanging-newcomer", hangingNewcomer},
	{"hanging-newcomer-in-fission", hangingNewcomerInFission},
	{"api-server-restart", apiServerRestart},
	{"route-when-ready", routeWhenReady},
	{"developer", developerWorks},
	{"broken-functions", brokenFunctionsAreExplained},
	{"top", topFindsAFlood},
	{"tenant-against-tenant", tenantAgainstTenant},
	{"next", whatNextAdds},
	{"archives", archivesOutliveThePruner},
	{"five-minutes", fiveMinutesOfResyncs},
}

// scenario disturbs the install. What it checks itself is added to the checks of the residents.
type scenario struct {
	*testing.T
	harms []harm

	// These say what Fission alone would do to a tenant in this scenario.
	executorDown   interval
	allowedReplays int
}

func TestFission(t *testing.T) {
	// Each scenario is judged from where the last one ended, so no moment goes unchecked.
	var last snapshot
	triedSetUp := false
	for _, each := range scenarios {
		t.Run(each.name, func(t *testing.T) {
			if !triedSetUp {
				triedSetUp = true
				setUp(t)
				last = atStart
			}
			if last.workloads == nil {
				t.Skip("the install failed")
			}
			s, start := &scenario{T: t}, time.Now()
			// These are deferred so that a scenario that gives up waiting is still judged.
			defer func() { conclude(t, each.name, start, s.harms) }()
			defer func() { last = s.judge(last) }()
			defer endFault(t)

			each.play(s)
			awaitCaughtUp(t)
		})
	}
}

func (s *scenario) judge(before snapshot) snapshot {
	lost := lostArchives(s)
	after := takeSnapshot(s)
	s.harms = slices.Concat(s.harms, lost,
		deletedWorkloads(before, after, s.executorDown != interval{}),
		failedCalls(before, after, s.executorDown),
		mistimedFirings(before, after),
		replayedEvents(before, after, s.allowedReplays),
	)
	return after
}
