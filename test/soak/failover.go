package main

import (
	"fmt"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// timeFailover ends the leader while nothing else is wrong, and measures how
// long after the signal a new tenant is active and served by every component.
func (w *world) timeFailover(kind faultKind) {
	leader, standby := w.roles()
	standby.AwaitReady()

	signalled := time.Now()
	if kind == stopLeader {
		rig.Must(w.t, leader.Stop())
		w.tally.exits = append(w.tally.exits, time.Since(signalled))
	} else {
		leader.Kill()
	}
	// Only now, so that the old leader cannot have served it.
	name := w.in.Tenant(fmt.Sprintf("after-failover-%d", w.tally.faultCount()))
	w.in.AwaitCondition(name, "Active")
	served := time.Now()
	for _, c := range w.components {
		c.AwaitEvent("add", name)
		for _, event := range rig.Events(c.Process) {
			if event.Namespace == name && event.Time.After(served) {
				served = event.Time
			}
		}
	}

	w.tally.failovers[kind] = append(w.tally.failovers[kind], served.Sub(signalled))
	w.tally.countFault(kind)
	w.t.Logf("%s: a new tenant was served after %s", kind, served.Sub(signalled).Round(10*time.Millisecond))
	w.addTenant(name)
	w.settle()
}
