package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// life is one process's footprint at each checkpoint that it reached.
type life struct {
	name    string
	process *proc.Process
	samples []footprint
}

type footprint struct {
	// faults is how many had been injected by then.
	faults                int
	goroutines, heap, rss int64
}

// sample measures the leader and the witnesses, at rest.
func (w *world) sample() {
	// Until then an informer may be backing off, with fewer goroutines than usual.
	w.sleep(time.Until(w.apiServerStarted.Add(8 * time.Second)))
	leader, _ := w.roles()
	now := w.sampleServer("leader", &leader.Server)
	w.t.Logf("  the leader, process %d, has %d goroutines and %.1f MiB of live heap", leader.PID(), now.goroutines, mib(now.heap))
	for _, c := range w.components {
		if c.witness {
			w.sampleServer(c.name, &c.Server)
		}
	}
}

func (w *world) sampleServer(name string, server *rig.Server) footprint {
	i := slices.IndexFunc(w.tally.lives, func(l *life) bool { return l.process == server.Process })
	if i < 0 {
		i = len(w.tally.lives)
		w.tally.lives = append(w.tally.lives, &life{name: name, process: server.Process})
	}
	now := footprint{faults: w.tally.faultCount(), goroutines: server.Goroutines(), heap: server.LiveHeap(), rss: server.RSS()}
	w.tally.lives[i].samples = append(w.tally.lives[i].samples, now)
	return now
}

// longestLives returns, for each name, the process that saw the most faults.
func longestLives(lives []*life) []*life {
	lives = slices.Clone(lives)
	slices.SortFunc(lives, func(a, b *life) int { return cmp.Or(cmp.Compare(a.name, b.name), b.faults()-a.faults()) })
	return slices.CompactFunc(lives, func(a, b *life) bool { return a.name == b.name })
}

func (l *life) faults() int { return l.samples[len(l.samples)-1].faults - l.samples[0].faults }

// ends returns the least footprint of the first and of the last third of a life.
// A leak raises the floor, while a connection that is about to close does not.
func (l *life) ends() (early, late footprint) {
	third := max(1, len(l.samples)/3)
	return floor(l.samples[:third]), floor(l.samples[len(l.samples)-third:])
}

func floor(samples []footprint) footprint {
	least := samples[0]
	for _, s := range samples {
		least.goroutines, least.heap, least.rss = min(least.goroutines, s.goroutines), min(least.heap, s.heap), min(least.rss, s.rss)
	}
	return least
}

// level allows for caches that fill, and for the two dozen goroutines that
// depend on how many callers reach the leader through the standby. Resident
// memory follows the collector's timing, so it is reported but not judged.
func (l *life) level() bool {
	early, late := l.ends()
	return late.goroutines <= early.goroutines+30 && late.heap <= early.heap+max(early.heap/4, 1<<20)
}

func mib(bytes int64) float64 { return float64(bytes) / (1 << 20) }
