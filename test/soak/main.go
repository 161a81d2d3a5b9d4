// Command soak churns tenants on a local control plane while it kills, pauses
// and cuts off the real processes, and counts what went wrong. docs/failures.md
// gives the method.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	// faultsPerRound overlap in time. Each round then has to converge unaided.
	faultsPerRound = 12
	// One round in so many is undone by a restore of etcd.
	roundsPerRestore = 3
)

type options struct {
	faults int
	seed   uint64
	limit  time.Duration
}

func main() {
	var o options
	flag.IntVar(&o.faults, "faults", 200, "how many faults to inject")
	flag.Uint64Var(&o.seed, "seed", 0, "the seed of the faults and the churn (default: random)")
	flag.DurationVar(&o.limit, "time", 30*time.Minute, "start no round after this long")
	flag.Parse()
	if o.faults < 4 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "soak takes no arguments, and -faults must be at least 4")
		os.Exit(2)
	}
	if o.seed == 0 {
		o.seed = rand.Uint64N(1e9) + 1
	}
	rig.Main(func(t rig.T) { run(t, o) })
}

func run(t rig.T, o options) {
	t.Logf("seed %d; starting the control plane, two registries and six components", o.seed)
	// The first cleanup runs last, so the result comes below the logs of a failure.
	var result strings.Builder
	t.Cleanup(func() { fmt.Print(result.String()) })
	w := newWorld(t, o.seed)
	began := time.Now()
	defer func() { w.report(&result, o.seed, time.Since(began)) }()

	for range max(1, o.faults/40) {
		w.timeFailover(stopLeader)
		w.timeFailover(killLeader)
	}
	// The later half spares the leader, so that one process lives long enough
	// for a leak to show.
	spareLeaderFrom := (w.tally.faultCount() + o.faults) / 2
	for round := 1; w.tally.faultCount() < o.faults && !w.tally.stuck(); round++ {
		if time.Since(began) > o.limit {
			t.Errorf("out of time after %d of %d faults: raise -time", w.tally.faultCount(), o.faults)
			return
		}
		left := o.faults - w.tally.faultCount()
		var before *backup
		if round%roundsPerRestore == 1 && left > 1 {
			before, left = new(w.backUp()), left-1
		}
		started := time.Now()
		faults := w.drawFaults(min(faultsPerRound, left), w.tally.faultCount() >= spareLeaderFrom)
		changes := w.drawChanges(round)
		var running sync.WaitGroup
		running.Go(func() { w.inject(faults) })
		for _, change := range changes {
			running.Go(change)
		}
		running.Wait()
		took := time.Since(started)
		t.Logf("round %d took %s and settled in %s: %s", round,
			took.Round(time.Second), w.settle().Round(100*time.Millisecond), describe(faults))
		if before != nil && !w.tally.stuck() {
			w.restore(*before)
		}
	}
}
