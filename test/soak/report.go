package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// report writes the result, and fails the run if it is bad.
func (w *world) report(out io.Writer, seed uint64, took time.Duration) {
	t := w.tally
	faults := t.faultCount()
	t.mu.Lock()
	defer t.mu.Unlock()
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(format string, args ...any) { fmt.Fprintf(table, format+"\n", args...) }

	row("\nSeed %d: %d faults, %d tenant changes and %d handler calls in %s\n", seed, faults, t.changes, t.events, took.Round(time.Second))
	for _, kind := range slices.Sorted(maps.Keys(t.faults)) {
		row("  %s\t%d", kind, t.faults[kind])
	}
	row("")
	var faulty []string
	for _, kind := range []findingKind{wrongfulRemoval, lostData, keptAccess, lostEvent, neverConverged, needlessEvent, crash} {
		found := t.findings[kind]
		row("  %s\t%d", kind, len(found))
		faulty = append(faulty, found[:min(len(found), 10)]...)
	}

	row("\n  After the signal to the leader\truns\tmedian\tworst")
	durations := func(name string, all []time.Duration) {
		if len(all) > 0 {
			slices.Sort(all)
			row("  %s\t%d\t%.2f s\t%.2f s", name, len(all), all[len(all)/2].Seconds(), all[len(all)-1].Seconds())
		}
	}
	durations("SIGTERM: it has exited", t.exits)
	durations("SIGTERM: a new tenant is served", t.failovers[stopLeader])
	durations("SIGKILL: a new tenant is served", t.failovers[killLeader])

	row("\n  One process, early and late\tfaults outlived\tgoroutines\tlive heap, MiB\tresident, MiB")
	for _, l := range longestLives(t.lives) {
		early, late := l.ends()
		row("  %s\t%d\t%d → %d\t%.1f → %.1f\t%.0f → %.0f", l.name, l.faults(),
			early.goroutines, late.goroutines, mib(early.heap), mib(late.heap), mib(early.rss), mib(late.rss))
		if !l.level() {
			faulty = append(faulty, fmt.Sprintf("the %s grew: %+v", l.name, l.samples))
		}
	}
	_ = table.Flush()

	for _, detail := range faulty {
		fmt.Fprintln(out, "FAIL:", detail)
	}
	if len(faulty) > 0 {
		w.t.Errorf("the soak failed")
	}
	if w.t.Failed() {
		w.keepLogs(out)
	}
}

// keepLogs saves every process's log, and the audit log, from the clean-up.
func (w *world) keepLogs(out io.Writer) {
	dir, err := os.MkdirTemp("", "nsregistry-soak-logs-")
	rig.Must(w.t, err)
	logs, err := filepath.Glob(filepath.Join(w.in.Cluster.Group.Dir, "*.log"))
	rig.Must(w.t, err)
	for _, log := range logs {
		rig.Must(w.t, os.Link(log, filepath.Join(dir, filepath.Base(log))))
	}
	fmt.Fprintln(out, "The logs are in", dir)
}
