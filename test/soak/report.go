package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"
)

// report prints the result, and fails the run if it is bad.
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
	for _, kind := range []findingKind{wrongfulRemoval, lostEvent, neverConverged, needlessEvent, crash} {
		found := t.findings[kind]
		row("  %s\t%d", kind, len(found))
		for _, detail := range found[:min(len(found), 10)] {
			w.t.Errorf("%s: %s", kind, detail)
		}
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
	mib := func(bytes int64) float64 { return float64(bytes) / (1 << 20) }
	for _, l := range longestLives(t.lives) {
		early, late := l.ends()
		row("  %s\t%d\t%d → %d\t%.1f → %.1f\t%.0f → %.0f", l.name, l.faults(),
			early.goroutines, late.goroutines, mib(early.heap), mib(late.heap), mib(early.rss), mib(late.rss))
		if !l.level() {
			w.t.Errorf("the %s grew: %+v", l.name, l.samples)
		}
	}
	_ = table.Flush()
}
