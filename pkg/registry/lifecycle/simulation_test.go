package lifecycle_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var replay = flag.String("history", "", "a history for TestReplay, as a failed TestSimulation prints it")

// TestMain gives rapid defaults that the command line can override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "2000", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	flag.Parse()
	if checks := flag.Lookup("rapid.checks"); testing.Short() && checks.Value.String() == "2000" {
		if err := checks.Value.Set("100"); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// move is one thing that can happen. Its argument picks the namespace, the
// client, the task or the length of time.
type move struct {
	name   string
	weight int
	play   func(w *world, n int)
}

func pick[T any](items []T, n int) T { return items[n%len(items)] }

func onName(play func(w *world, name string)) func(*world, int) {
	return func(w *world, n int) { play(w, pick(names, n)) }
}

func onClient(play func(w *world, c *modelClient)) func(*world, int) {
	return func(w *world, n int) { play(w, pick(w.clients, n)) }
}

func stepOneTask(f fault) func(*world, int) {
	return func(w *world, n int) {
		if len(w.requested) > 0 && (n%2 == 0 || len(w.running) == 0) {
			w.beginTask(n / 2 % len(w.requested))
		} else if len(w.running) > 0 {
			w.stepTask(n/2%len(w.running), f)
		}
	}
}

func span(n int) time.Duration {
	return time.Duration(pick([]int{1, 3, 11, 21, 31, 42, 95}, n)) * time.Second
}

var moves = []move{
	{"run", 8, func(w *world, _ int) { w.run(0) }},
	{"label", 6, onName(func(w *world, name string) { w.cluster.label(name, selectorLabel, "true") })},
	{"unlabel", 6, onName(func(w *world, name string) { w.cluster.label(name, selectorLabel, "") })},
	{"label-all", 2, func(w *world, _ int) { w.labelAll(selectorLabel, "true") }},
	{"unlabel-all", 1, func(w *world, _ int) { w.labelAll(selectorLabel, "") }},
	{"change-profile", 2, func(w *world, n int) { w.cluster.label(pick(names, n), "profile", pick([]string{"s", "l", ""}, n)) }},
	{"change-team", 3, func(w *world, n int) {
		w.cluster.label(pick(names, n), teamLabel, pick([]string{"blue", "red", ""}, n))
	}},
	{"edit-owners", 1, onName(func(w *world, name string) {
		if _, exists := w.cluster.objects[name]; exists {
			w.tamper(name, func() { w.cluster.owners[name] = "others" })
		}
	})},
	{"suspend", 4, onName(func(w *world, name string) { w.cluster.label(name, suspendLabel, "true") })},
	{"resume", 4, onName(func(w *world, name string) { w.cluster.label(name, suspendLabel, "") })},
	{"suspend-all", 1, func(w *world, n int) { w.labelAll(suspendLabel, pick([]string{"true", ""}, n)) }},
	{"unwant", 1, func(w *world, n int) {
		name := pick(names, n)
		w.tamper(name, func() { w.cluster.unwant(name, pick([]lifecycle.Surplus{surplusQuota, surplusBinding}, n)) })
	}},
	{"shrink-config", 1, func(w *world, n int) { w.shrinkConfig(pick([]lifecycle.Surplus{surplusQuota, surplusBinding}, n)) }},
	{"erase-condition", 1, onName(func(w *world, name string) { w.cluster.eraseCondition(name) })},
	{"linger", 1, func(w *world, n int) { w.lingering = pick(append([]string{""}, names...), n) }},
	{"terminate", 1, onName(func(w *world, name string) { w.cluster.terminate(name) })},
	{"delete", 2, onName((*world).deleteNamespace)},
	{"recreate", 2, onName(func(w *world, name string) {
		w.deleteNamespace(name)
		w.cluster.label(name, selectorLabel, "true")
	})},
	{"unbind", 1, func(w *world, n int) {
		name, component := pick(names, n), pick(w.config.Components, n).Name
		if bound, ok := w.cluster.objects[name]; ok {
			w.tamper(name, func() {
				w.cluster.objects[name] = slices.DeleteFunc(slices.Clone(bound), func(c string) bool { return c == component })
			})
		}
	}},
	{"late-create", 1, onName(func(w *world, name string) { w.tamper(name, func() { w.cluster.bind(name, "router") }) })},

	{"observe", 5, func(w *world, n int) {
		for range min(n%3+1, len(w.cluster.log)-w.seen) {
			w.observe()
		}
	}},
	{"relist", 5, func(w *world, _ int) { w.relist() }},
	{"see-drift", 1, func(w *world, _ int) {
		if len(w.drifted) > 0 {
			w.reportDrift()
		}
	}},
	{"task", 10, stepOneTask(noFault)},
	{"task-refused", 2, stepOneTask(refused)},
	{"task-unanswered", 2, stepOneTask(unanswered)},
	{"task-interrupted", 1, stepOneTask(interrupted)},
	{"tasks", 5, func(w *world, _ int) { w.runTasks(noFault) }},
	{"tasks-fail", 2, func(w *world, n int) { w.runTasks(pick([]fault{refused, unanswered}, n)) }},

	{"connect", 4, onClient((*world).connect)},
	{"connect-all", 5, func(w *world, _ int) { w.connectAll() }},
	{"disconnect", 3, onClient((*world).disconnect)},
	{"replace-pod", 1, onClient(func(w *world, c *modelClient) {
		w.disconnect(c)
		w.replacePod(c)
	})},
	{"goodbye", 2, onClient((*world).goodbye)},
	{"retract", 2, func(w *world, n int) {
		w.retract(pick(w.clients, n), pick(names, n/5), pick([]string{"", "lost it"}, n))
	}},
	{"freeze", 1, onClient(func(_ *world, c *modelClient) { c.stuck = !c.stuck })},
	{"start-calls", 4, onClient(func(w *world, c *modelClient) {
		if c.woken {
			w.pull(c)
		}
		c.start()
	})},
	{"end-call", 2, func(w *world, n int) {
		if c := pick(w.clients, n); len(c.running) > 0 {
			c.finish(n%len(c.running), "")
		}
	}},
	{"ack", 5, onClient(func(w *world, c *modelClient) { w.serve(c, "") })},
	{"nack", 4, onClient(func(w *world, c *modelClient) { w.serve(c, "cannot list") })},

	{"resync", 1, func(w *world, n int) {
		_, _ = w.machine.Resync(w.now, pick(append([]string{""}, names...), n), pick([]string{"", "router"}, n/6))
		w.react()
	}},
	{"approve", 2, onName(func(w *world, name string) { w.approve(name) })},
	{"restart", 2, func(w *world, _ int) { w.restart(0) }},
	{"restart-stale", 1, func(w *world, n int) { w.restart(n%12 + 1) }},

	{"wait", 4, func(w *world, n int) { w.pass(span(n), func() {}) }},
	{"run-for", 4, func(w *world, n int) { w.run(span(n)) }},
	{"run-blind", 3, func(w *world, n int) { w.pass(span(n), func() { w.settle(false) }) }},
}

func (w *world) labelAll(key, value string) {
	for _, name := range names {
		w.cluster.label(name, key, value)
	}
}

// shrinkConfig restarts with a config that no longer wants one object of every tenant.
func (w *world) shrinkConfig(object lifecycle.Surplus) {
	for _, name := range names {
		w.cluster.unwant(name, object)
	}
	w.restart(0)
}

// history is a series of moves. The first, "settings", picks the configuration.
type history []turn

type turn struct {
	move string
	n    int
}

func (h history) GoString() string {
	var turns []string
	for _, t := range h {
		turns = append(turns, fmt.Sprint(t.move, " ", t.n))
	}
	return "-run Replay -history '" + strings.Join(turns, "; ") + "'"
}

func parseHistory(t *testing.T, text string) history {
	var h history
	for field := range strings.SplitSeq(text, ";") {
		var next turn
		_, err := fmt.Sscan(field, &next.move, &next.n)
		require.NoError(t, err, field)
		h = append(h, next)
	}
	return h
}

func histories() *rapid.Generator[history] {
	var deck []string
	for _, m := range moves {
		deck = append(deck, slices.Repeat([]string{m.name}, m.weight)...)
	}
	// rapid favours small numbers; multiplying spreads them over the whole deck.
	turns := rapid.Map(rapid.IntRange(0, 1<<20), func(n int) turn {
		n = n * 2654435761 >> 8
		return turn{pick(deck, n), n / len(deck) % 60}
	})
	// Nested slices are long on average, yet shrink to nothing.
	bursts := rapid.SliceOfN(rapid.SliceOfN(rapid.SliceOfN(turns, 1, 6), 1, 12), 1, 20)
	return rapid.Custom(func(t *rapid.T) history {
		h := history{{"settings", rapid.IntRange(0, 119).Draw(t, "settings")}}
		for _, burst := range bursts.Draw(t, "turns") {
			h = append(h, slices.Concat(burst...)...)
		}
		return h
	})
}

func simulate(t failer, h history) {
	config, settings := testConfig(), h[0].n
	config.TrackOnly = settings%5 == 4
	config.Capacity -= settings % 3 / 2 * 2
	if settings%4 == 3 {
		config.Timing.ResyncPeriod = 3 * time.Minute
	}
	config.Timing.BrakeWindow = time.Duration(settings/7%2) * 2 * time.Minute
	w := newWorld(t, config)
	w.defers = settings%11 < 5
	if settings%2 == 0 || settings%7 < 4 {
		w.labelAll(selectorLabel, "true")
		w.connectAll()
		w.run(0)
		w.transcript = nil
	}
	for _, turn := range h[1:] {
		w.note("> %s %d", turn.move, turn.n)
		moves[slices.IndexFunc(moves, func(m move) bool { return m.name == turn.move })].play(w, turn.n)
		w.checkChangesAnnounced()
	}
	w.finish(pick(names, settings))
}

// finish stops the faults and checks where the world comes to rest.
func (w *world) finish(stubborn string) {
	const ample = 5 * time.Minute
	w.note("> faults stop, but for %s", stubborn)
	for _, c := range w.clients {
		c.stuck = false
	}
	w.connectAll()
	w.brokenAccess, w.lingering = stubborn, ""
	w.run(ample)
	w.checkConverged()

	w.note("> all faults stop")
	w.brokenAccess = ""
	w.run(3 * time.Minute)
	w.checkConverged()

	w.note("> a quiet restart")
	writes, events := w.writes, w.events
	w.restart(0)
	w.run(5 * time.Second)
	w.connectAll()
	w.run(time.Minute)
	if w.writes != writes || w.events != events {
		w.broken("quiet", "a restart caused %d writes and %d events", w.writes-writes, w.events-events)
	}

	w.note("> every namespace is deleted")
	for _, name := range names {
		w.deleteNamespace(name)
	}
	w.run(ample + lifecycle.RemovedRetention)
	w.checkConverged()
	if size := w.machine.Size(); size != len(w.config.Static) {
		w.broken("isolation", "%d tenants and timers are left in memory", size)
	}
}

func TestSimulation(t *testing.T) {
	generator := histories()
	rapid.Check(t, func(t *rapid.T) { simulate(t, generator.Draw(t, "replay with")) })
}

// TestReplay runs the history given by -history, or else those that once broke a promise.
func TestReplay(t *testing.T) {
	histories := []string{
		// The end of the grace changes the record's reason.
		"settings 0; unlabel 13; run 0; wait 54",
		// Objects turn up for a namespace that waits for capacity.
		"settings 2; unlabel 57; run-for 45; label 22; late-create 47; run 40; unlabel 32",
	}
	if *replay != "" {
		histories = []string{*replay}
	}
	for _, text := range histories {
		simulate(t, parseHistory(t, text))
	}
}
