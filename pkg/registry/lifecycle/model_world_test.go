package lifecycle_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var (
	names  = []string{"a", "b", "c", "d", staticName}
	timing = lifecycle.Timing{
		RemovalGrace: 30 * time.Second, RemovalTimeout: 90 * time.Second, RevokeDelay: 10 * time.Second, AckTimeout: 20 * time.Second,
	}
	noteworthy = []lifecycle.NoticeKind{lifecycle.NoticeHeld, lifecycle.NoticeRemovalTimeout, lifecycle.NoticeWarning}
	epoch      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

func testConfig() lifecycle.Config {
	return lifecycle.Config{
		Components: []lifecycle.Component{
			{Name: "buildermgr", Required: true, Stage: 1},
			{Name: "executor", Required: true, Stage: 1},
			{Name: "router", Required: true, Stage: 2},
			{Name: "timer", Stage: 2},
		},
		Static:           []string{staticName},
		AccessNamespaces: func(tenant, _ string) []string { return []string{tenant} },
		Timing:           timing,
		Capacity:         len(names),
	}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world drives the real Machine against a model cluster and model clients, and
// checks the promises after every input.
type world struct {
	t          failer
	config     lifecycle.Config
	now        time.Time
	cluster    *modelCluster
	clients    []*modelClient
	transcript []func() string
	// brokenAccess and brokenProfile name a tenant whose part keeps failing.
	brokenAccess, brokenProfile string
	// lingering names a tenant whose binding cannot be deleted.
	lingering string
	// warnings is what provisioning reports, and defers makes it wait for Fission in the static tenant.
	warnings map[string][]lifecycle.Warning
	defers   bool
	// writes and events count what the machine has caused.
	writes, events       int
	pods                 int
	notices, lastNotices []lifecycle.Notice

	process
}

// process is all that a restart of the registry loses.
type process struct {
	machine *lifecycle.Machine
	// view is what the machine has observed: the first seen changes of the log.
	view map[string]lifecycle.Namespace
	seen int
	// drifted lists the tenants whose changed objects it has yet to hear of.
	drifted   []string
	requested []lifecycle.Task
	running   []*modelTask

	witness
}

func newWorld(t failer, config lifecycle.Config) *world {
	w := &world{t: t, config: config, now: epoch, cluster: newModelCluster(), clients: []*modelClient{
		newModelClient("executor", 0), newModelClient("buildermgr", 0, "env", "pkg"), newModelClient("router", 0),
		newModelClient("router", 1), newModelClient("timer", 0),
	}}
	w.restart(0)
	return w
}

// note adds a line to the transcript. Few are ever read, so it is formatted late.
func (w *world) note(format string, args ...any) {
	at := w.now.Sub(epoch).Round(100 * time.Millisecond)
	w.transcript = append(w.transcript, func() string { return fmt.Sprintf("%8s  ", at) + fmt.Sprintf(format, args...) })
}

func (w *world) broken(promise, format string, args ...any) {
	w.t.Helper()
	var lines []string
	for _, line := range w.transcript[max(0, len(w.transcript)-60):] {
		lines = append(lines, line())
	}
	w.t.Fatalf("broken promise, %s: %s\n%s", promise, fmt.Sprintf(format, args...), strings.Join(lines, "\n"))
}

// restart starts a new machine from a list that lacks the last stale changes.
func (w *world) restart(stale int) {
	for _, c := range w.clients {
		c.hangUp()
	}
	seen := max(0, len(w.cluster.log)-stale)
	w.process = process{seen: seen, view: w.cluster.at(seen), witness: newWitness()}
	w.machine = lifecycle.New(w.now, w.config, slices.Collect(maps.Values(w.view)), w.cluster.inventory())
	w.checkStart()
	w.react()
}

// react takes the effects of the last input and checks the promises.
func (w *world) react() {
	effects := w.machine.Drain()
	w.requested = append(w.requested, effects.Tasks...)
	w.notices, w.lastNotices = append(w.notices, effects.Notices...), effects.Notices
	for _, c := range w.clients {
		c.woken = c.woken || slices.Contains(effects.Wake, c.stream)
	}
	for _, n := range effects.Notices {
		if slices.Contains(noteworthy, n.Kind) {
			w.note("notice for %s, %s: %s", n.Name, n.Kind, n.Detail)
		}
	}
	w.checkState(effects.Changed)
}

// observe delivers the next change of the watch.
func (w *world) observe() {
	w.seen++
	w.show(w.cluster.log[w.seen-1])
}

// relist delivers only the latest state of each changed name, so a namespace
// may come back with a new UID and no deletion in between.
func (w *world) relist() {
	missed := w.cluster.log[w.seen:]
	w.seen = len(w.cluster.log)
	for _, name := range names {
		if slices.ContainsFunc(missed, func(ns lifecycle.Namespace) bool { return ns.Name == name }) {
			w.show(w.cluster.get(name))
		}
	}
	w.machine.Relisted(w.now)
	w.react()
}

func (w *world) show(ns lifecycle.Namespace) {
	w.view[ns.Name] = ns
	w.machine.Observe(w.now, ns)
	w.react()
}

// tamper changes a tenant's objects behind the registry's back.
func (w *world) tamper(name string, change func()) {
	change()
	w.drifted = append(w.drifted, name)
}

func (w *world) deleteNamespace(name string) {
	w.cluster.delete(name)
	w.tamper(name, func() { w.cluster.deleteObjects(name) })
}

func (w *world) reportDrift() {
	name := w.drifted[0]
	w.drifted = w.drifted[1:]
	// It is a failure where the machine must not repair it.
	w.failureReported[name] = true
	if view := w.view[name]; !view.Selected && w.requiredBound(name) {
		w.provisioned[view.UID] = true
	}
	w.machine.ObjectsChanged(w.now, name, w.cluster.objectsOf(name))
	w.react()
}

// runTasks completes every task, and reports whether there was one.
func (w *world) runTasks(f fault) bool {
	worked := len(w.requested)+len(w.running) > 0
	for len(w.requested) > 0 {
		w.beginTask(0)
	}
	for len(w.running) > 0 {
		w.stepTask(0, f)
	}
	return worked
}

// settle runs all that can run now, with no fault. With the watch stalled, the
// machine's view falls behind.
func (w *world) settle(watching bool) {
	for range 1000 {
		worked := false
		for ; watching && w.seen < len(w.cluster.log); worked = true {
			w.observe()
		}
		for ; watching && len(w.drifted) > 0; worked = true {
			w.reportDrift()
		}
		worked = w.runTasks(noFault) || worked
		for _, c := range w.clients {
			worked = w.serve(c, "") || worked
		}
		if !worked {
			if watching {
				w.checkAccess()
			}
			return
		}
	}
	w.broken("quiet", "the work never ends")
}

// pass lets time go by, and calls between at the start and after each deadline.
func (w *world) pass(d time.Duration, between func()) {
	end := w.now.Add(d)
	for between(); ; between() {
		at, ok := w.machine.Deadline()
		if !ok || at.After(end) {
			w.now = end
			return
		}
		if at.After(w.now) {
			w.now = at
		}
		w.machine.Advance(w.now)
		w.react()
	}
}

// run lets time go by with everything working.
func (w *world) run(d time.Duration) { w.pass(d, func() { w.settle(true) }) }

func (w *world) connectAll() {
	for _, c := range w.clients {
		if !c.connected() {
			w.connect(c)
		}
	}
}

func (w *world) approve(held ...string) {
	approved, _ := w.machine.Approve(w.now, held)
	for _, name := range approved {
		w.approved[name], w.everApproved[name] = true, true
	}
	w.react()
}

func (w *world) record(name string) lifecycle.Record {
	record, _ := w.machine.Record(name)
	return record
}
