package lifecycle_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// TestTranscripts plays each file of testdata. A line is a command of the table
// below; under it is all that follows from it, with the promises checked at every
// step. "a1" is the namespace a with the UID 1. To update the files, pass -rewrite.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var w *world
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var args []string
			for _, arg := range d.CmdArgs {
				args = append(args, arg.Key)
			}
			if d.Cmd == "start" {
				w = startTranscript(t, args)
				return ""
			}
			command, known := commands[d.Cmd]
			require.True(t, known, "%s: unknown command", d.Pos)
			w.transcript = nil
			command(t, w, args)
			w.run(0)
			var lines []string
			for _, line := range w.transcript {
				lines = append(lines, strings.TrimSpace(line()))
			}
			return strings.Join(lines, "\n")
		})
	})
}

// startTranscript connects an executor, which sweeps, and a router, and makes the
// named tenants ACTIVE. The timer, which is optional and sweeps, is not connected.
func startTranscript(t *testing.T, tenants []string) *world {
	config := testConfig()
	config.Static, config.Components, config.Timing.BrakeWindow = nil, config.Components[1:], 5*time.Minute
	w := newWorld(t, config)
	w.clients = slices.Delete(w.clients, 1, 2)
	w.connect(w.client("executor-0"))
	w.connect(w.client("router-0"))
	for _, name := range tenants {
		w.cluster.label(name, selectorLabel, "true")
	}
	w.run(0)
	return w
}

func (w *world) client(instance string) *modelClient {
	return w.clients[slices.IndexFunc(w.clients, func(c *modelClient) bool { return c.hello.Instance == instance })]
}

type command func(t *testing.T, w *world, args []string)

func each(play func(w *world, arg string)) command {
	return func(_ *testing.T, w *world, args []string) {
		for _, arg := range args {
			play(w, arg)
		}
	}
}

func eachClient(play func(w *world, c *modelClient)) command {
	return each(func(w *world, instance string) { play(w, w.client(instance)) })
}

var surplusByName = map[string]lifecycle.Surplus{"quota": surplusQuota, "binding": surplusBinding}

var commands = map[string]command{
	// These take namespaces.
	"label":           each(func(w *world, name string) { w.cluster.label(name, selectorLabel, "true") }),
	"unlabel":         each(func(w *world, name string) { w.cluster.label(name, selectorLabel, "") }),
	"suspend":         each(func(w *world, name string) { w.cluster.label(name, suspendLabel, "true") }),
	"resume":          each(func(w *world, name string) { w.cluster.label(name, suspendLabel, "") }),
	"delete":          each((*world).deleteNamespace),
	"erase-condition": each(func(w *world, name string) { w.cluster.eraseCondition(name) }),
	"approve":         each(func(w *world, name string) { w.approve(name) }),
	"add-finalizer":   each(func(w *world, name string) { w.lingering = name }),
	"drop-finalizer":  each(func(w *world, name string) { w.tamper(name, func() { w.lingering = "" }) }),
	"show":            each((*world).showRecord),

	// These take instances.
	"connect":    eachClient((*world).connect),
	"disconnect": eachClient((*world).disconnect),
	"goodbye":    eachClient((*world).goodbye),
	"freeze":     eachClient(func(_ *world, c *modelClient) { c.stuck = true }),
	"thaw":       eachClient(func(_ *world, c *modelClient) { c.stuck = false }),
	// fail answers what a frozen instance has read with an error.
	"fail": eachClient(func(w *world, c *modelClient) {
		c.stuck = false
		w.serve(c, "cannot list")
		c.stuck = true
	}),
	// retract INSTANCE NAMESPACE [ERROR...]
	"retract": func(_ *testing.T, w *world, args []string) {
		w.retract(w.client(args[0]), args[1], strings.Join(args[2:], " "))
	},

	// restart [quota|binding] restarts the registry, with a config that no longer
	// wants that object, and reconnects whoever was connected.
	"restart": func(_ *testing.T, w *world, args []string) {
		connected := slices.DeleteFunc(slices.Clone(w.clients), func(c *modelClient) bool { return !c.connected() })
		if len(args) > 0 {
			w.shrinkConfig(surplusByName[args[0]])
		} else {
			w.restart(0)
		}
		for _, c := range connected {
			w.connect(c)
		}
	},
	// label-and-restore loses the condition that the label leads to, and the watch
	// event for it, as restoring etcd from a backup does.
	"label-and-restore": each(func(w *world, name string) {
		w.cluster.label(name, selectorLabel, "true")
		w.observe()
		backup := w.cluster.get(name)
		w.settle(false)
		w.note("etcd is restored")
		w.cluster.namespaces[name], w.cluster.log = backup, w.cluster.log[:w.seen]
		w.relist()
	}),
	"wait": func(t *testing.T, w *world, args []string) {
		d, err := time.ParseDuration(args[0])
		require.NoError(t, err)
		w.run(d)
	},
}

func (w *world) showRecord(name string) {
	record := w.record(name)
	line := fmt.Sprintf("%s: %s", record.Phase, cmp.Or(record.Reason, "nothing is wrong"))
	if record.Fix != "" {
		line += "\nfix: " + record.Fix
	}
	if len(record.PendingDeletions) > 0 {
		line += "\npending deletions: " + strings.Join(record.PendingDeletions, ", ")
	}
	for _, part := range record.Parts {
		if part.State != lifecycle.PartActive {
			line += strings.TrimRight(fmt.Sprintf("\n%s: %s %v %s", part.Name, part.Code, part.WaitingFor, part.LastError), " ")
		}
	}
	w.transcript = append(w.transcript, func() string { return line })
}
