//go:build fission

package fission_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// resyncPeriod is as in testdata/nsregistry-values.yaml.
const resyncPeriod = 10 * time.Second

func resyncAndLabel(s *scenario) {
	for _, r := range residents {
		r.label(s, "team", new("changed"))
	}
	time.Sleep(resyncPeriod)
}

// fiveMinutesOfResyncs judges the whole run, since no scenario gives Fission a reason to touch a warm pod or a timer.
func fiveMinutesOfResyncs(s *scenario) {
	const minutes = 5
	end := atStart.Now.Add(minutes*time.Minute + timerTolerance)
	time.Sleep(end.Sub(callerRecord(s).Now))

	now := takeSnapshot(s)
	s.harms = mistimedFirings(atStart, now)
	for _, r := range residents {
		kept := slices.ContainsFunc(podsOf(s, string(r.tenant), "functionName=poolmgr"), func(pod corev1.Pod) bool {
			_, found := atStart.workloads[pod.UID]
			return found
		})
		assert.True(s, kept, "%s has no warm pod that was there at the start", r.tenant)
		assert.GreaterOrEqual(s, len(r.firings(now.Record, "every-1m")), minutes, "the firings of every-1m in %s", r.tenant)
	}
}
