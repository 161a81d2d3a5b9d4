package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

type faultKind string

const (
	stopLeader    faultKind = "stop leader"
	killLeader    faultKind = "kill leader"
	pauseLeader   faultKind = "pause leader"
	killStandby   faultKind = "kill standby"
	killAPIServer faultKind = "kill API server"
	killComponent faultKind = "kill component"
	stallStream   faultKind = "stall stream"
	cutStream     faultKind = "cut stream"
	contestObject faultKind = "hostile controller"
	slowWebhook   faultKind = "slow webhook"
	restoreEtcd   faultKind = "restore etcd"
)

// fault is one thing to break, and to put back after a while.
type fault struct {
	kind faultKind
	// Faults of one target follow each other, and those of different ones overlap.
	target       string
	component    *component
	hostile      cluster.HostileOptions
	webhook      cluster.WebhookOptions
	after, lasts time.Duration
}

func describe(faults []fault) string {
	var kinds []string
	for _, f := range faults {
		kinds = append(kinds, string(f.kind))
	}
	return strings.Join(kinds, ", ")
}

// drawFaults plans a round. It gives each target about twenty seconds at most.
func (w *world) drawFaults(count int, spareLeader bool) []fault {
	kinds := []faultKind{killStandby, killAPIServer, killComponent, killComponent, stallStream, stallStream, cutStream, contestObject, contestObject, slowWebhook}
	if !spareLeader {
		kinds = append(kinds, stopLeader, killLeader, pauseLeader, stopLeader, killLeader, pauseLeader)
	}
	var faults []fault
	for booked := map[string]time.Duration{}; len(faults) < count; {
		f, cost := w.drawFault(kinds[w.rand.IntN(len(kinds))])
		if booked[f.target]+cost <= 20*time.Second {
			booked[f.target] += cost
			faults = append(faults, f)
		}
	}
	return faults
}

// drawFault also returns roughly how long the fault keeps its target busy.
func (w *world) drawFault(kind faultKind) (f fault, cost time.Duration) {
	f = fault{kind: kind, target: "registry", after: w.between(0, 3*time.Second), lasts: w.between(0, 2*time.Second)}
	which := w.rand.IntN(len(w.components))
	switch kind {
	case stopLeader, killStandby, restoreEtcd:
	case killLeader:
		cost = 8 * time.Second
	case pauseLeader:
		// Some pauses outlast the Lease, and some do not.
		f.lasts = w.between(2*time.Second, 14*time.Second)
	case killAPIServer:
		f.target, cost = "API server", 12*time.Second
	case slowWebhook:
		// It cannot be installed while the API server is down.
		f.target, f.lasts, f.webhook = "API server", w.between(4*time.Second, 12*time.Second), w.drawWebhook()
	case contestObject:
		name := w.contested[w.rand.IntN(len(w.contested))]
		f.target, f.lasts, f.hostile = name, w.between(2*time.Second, 8*time.Second), w.drawHostile(name)
	case killComponent:
		if w.components[which].witness {
			which++
		}
		f.target, f.component = fmt.Sprint("component ", which), w.components[which]
	case stallStream:
		// Likewise for the keepalive.
		f.lasts = w.between(time.Second, 18*time.Second)
		fallthrough
	case cutStream:
		f.target, f.component = fmt.Sprint("stream ", which), w.components[which]
	}
	return f, cost + f.after + f.lasts
}

// inject returns once every fault has come and gone.
func (w *world) inject(faults []fault) {
	byTarget := map[string][]fault{}
	for _, f := range faults {
		byTarget[f.target] = append(byTarget[f.target], f)
	}
	var running sync.WaitGroup
	for _, series := range byTarget {
		running.Go(func() {
			for _, f := range series {
				w.sleep(f.after)
				w.apply(f)
				w.tally.countFault(f.kind)
			}
		})
	}
	running.Wait()
}

func (w *world) apply(f fault) {
	switch f.kind {
	case stopLeader, killLeader, pauseLeader, killStandby:
		w.breakReplica(f)
	case killAPIServer:
		rig.Must(w.t, w.in.Cluster.KillAPIServer())
		w.sleep(f.lasts)
		rig.Must(w.t, w.in.Cluster.StartAPIServer(w.t.Context()))
		w.apiServerStarted = time.Now()
	case killComponent:
		w.checkAlive(f.component)
		f.component.Kill()
		w.sleep(f.lasts)
		f.component.Start()
	case stallStream:
		f.component.service.Stall()
		w.sleep(f.lasts)
		f.component.service.Resume()
	case cutStream:
		f.component.service.Cut()
	case contestObject:
		controller := w.in.Cluster.StartHostileController(w.t.Context(), f.hostile)
		w.sleep(f.lasts)
		controller.Stop()
	case slowWebhook:
		webhook, err := w.in.Cluster.StartSlowWebhook(w.t.Context(), f.webhook)
		rig.Must(w.t, err)
		w.sleep(f.lasts)
		rig.Must(w.t, webhook.Stop())
	default:
		w.t.Fatalf("%s is no fault of a round", f.kind)
	}
}

func (w *world) breakReplica(f fault) {
	leader, standby := w.roles()
	switch f.kind {
	case stopLeader:
		// One that was deposed a moment ago exits with 1; revive judges the code.
		_ = leader.Stop()
	case killLeader:
		leader.Kill()
	case pauseLeader:
		leader.Pause()
	default:
		standby.Kill()
	}
	w.sleep(f.lasts)
	leader.Resume()
	w.revive()
}

func (w *world) checkAlive(c *component) {
	if !c.Running() {
		w.tally.note(crash, "a %s exited:\n%s", c.name, proc.Tail(c.Log(), 60))
		c.Start()
	}
}
