package main

import (
	"fmt"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	// rest lets the API server finish with one tenant before the next is timed.
	rest = 30 * time.Millisecond
	// longestBurst is how long the API server is profiled.
	longestBurst = 16 * time.Second
	// restartsPerRun is how many restarts one pair takes its median over.
	restartsPerRun = 5

	// The targets for memory, in MiB.
	maxRSS, maxRSSAtScale, maxRSSAtLimit = 60, 200, 450
)

// onboardingRun is what one side of a pair measured.
type onboardingRun struct {
	burst, conditions time.Duration
	singles           []time.Duration
	// serverCPU is what the API server spent on the burst.
	serverCPU time.Duration
}

func (b bench) onboarding() {
	var ours, floor onboardingRun
	b.interleave(
		func() { b.onStage(true, func(s *stage) { ours = b.onboardWithRegistry(s.serve()) }) },
		func() { b.onStage(true, func(s *stage) { floor = b.onboardWithFloor(s) }) },
		func() {
			burst := fmt.Sprintf("%d tenants at once, label to ", b.tenants)
			b.report.ratio(measure{burst + "ACTIVE", "s", 1.25}, ours.burst.Seconds(), floor.burst.Seconds())
			b.report.ratio(measure{burst + "the last condition", "s", 1.25}, ours.conditions.Seconds(), floor.burst.Seconds())
			b.report.ratio(measure{"The API server's own CPU for those tenants", "s", noTarget}, ours.serverCPU.Seconds(), floor.serverCPU.Seconds())
			b.report.ratio(measure{"One tenant, p50", "ms", 1.15}, percentile(ours.singles, 50), percentile(floor.singles, 50))
		})
}

func (b bench) onboardWithFloor(s *stage) (run onboardingRun) {
	floor := s.startChild("floor-create", s.Kubeconfig)
	floor.await(1)
	onboard := func(names ...string) time.Duration {
		return timed(func() {
			s.label(names...)
			floor.await(len(names))
		})
	}
	// The registry's first tenant, the static one, is not timed either.
	onboard(s.namespaces(1)...)
	names := s.namespaces(b.tenants)
	profiled := rig.ProfileAPIServer(s.t, s.Cluster, b.profiles, "loop", longestBurst)
	run.serverCPU = s.cpuDuring(s.apiServerPID(), func() { run.burst = onboard(names...) })
	profiled()
	for _, name := range s.namespaces(b.samples) {
		time.Sleep(rest)
		run.singles = append(run.singles, onboard(name))
	}
	return run
}

func (b bench) onboardWithRegistry(s *served) (run onboardingRun) {
	names, writes := s.namespaces(b.tenants), s.writes()
	profiled, serverProfiled := s.profile(b.profiles), rig.ProfileAPIServer(s.t, s.Cluster, b.profiles, "registry", longestBurst)
	run.serverCPU = s.cpuDuring(s.apiServerPID(), func() { run.burst, run.conditions = s.burst(names) })
	profiled()
	serverProfiled()
	b.report.value(measure{"Write requests per tenant", "", 8}, (s.writes()-writes)/float64(b.tenants))
	b.report.value(measure{fmt.Sprintf("Registry RSS at %d tenants", b.tenants), "MiB", maxRSS}, mebibytes(s.registry.RSS()))

	b.restart(s, b.tenants, maxRSS)

	var duringResync []time.Duration
	for _, name := range s.namespaces(b.samples) {
		run.singles = append(run.singles, s.single(name, func() { time.Sleep(rest) }))
	}
	for _, name := range s.namespaces(b.samples) {
		duringResync = append(duringResync, s.singleDuringResync(name))
	}
	b.report.ratio(measure{"One tenant's p99 while all others are resynced, against quiet", "ms", 3},
		percentile(duringResync, 99), percentile(run.singles, 99))
	return run
}

func (b bench) restart(s *served, tenants int, maxRSS float64) {
	writes := s.writes()
	var lists, syncs []time.Duration
	for range restartsPerRun {
		lists = append(lists, timed(func() { s.startChild("floor-list", s.Kubeconfig).await(1) }))
		syncs = append(syncs, s.restart())
		s.awaitAnswered(len(rig.Required()))
		s.awaitIdle()
	}
	restart := fmt.Sprintf("Restart with %d tenants, ", tenants)
	b.report.ratio(measure{restart + "time to sync", "ms", 2}, percentile(syncs, 50), percentile(lists, 50))
	b.report.value(measure{restart + "RSS afterwards", "MiB", maxRSS}, mebibytes(s.registry.RSS()))
	b.report.value(measure{restart + "writes", "", 0}, s.writes()-writes)
}

func (b bench) atScale() {
	for range b.pairs {
		b.onStage(true, func(stage *stage) {
			s := stage.serve()
			b.grow(s, b.scale, maxRSSAtScale)
			b.restart(s, b.scale*b.tenants, maxRSSAtScale)
		})
	}
}

// atLimit fills one registry, once, with as many tenants as it takes.
func (b bench) atLimit() {
	b.onStage(true, func(stage *stage) { b.grow(stage.serve(), lifecycle.MaxNamespaces/b.tenants, maxRSSAtLimit) })
}

// grow shows whether a tenant costs more as there come to be more.
func (b bench) grow(s *served, bursts int, maxRSS float64) {
	var perTenant []float64
	for range bursts {
		// The static tenant counts toward the limit.
		names := s.namespaces(min(b.tenants, lifecycle.MaxNamespaces-s.active))
		var took time.Duration
		used := s.cpuDuring(s.registry.PID(), func() { took, _ = s.burst(names) })
		perTenant = append(perTenant, milliseconds(used)/float64(len(names)))
		b.t.Logf("%d tenants: %s, %.2f ms of CPU each, %.0f MiB", s.active, took.Round(time.Millisecond), perTenant[len(perTenant)-1], mebibytes(s.registry.RSS()))
	}
	total := bursts * b.tenants
	b.report.value(measure{fmt.Sprintf("Registry RSS at %d tenants", total), "MiB", maxRSS}, mebibytes(s.registry.RSS()))
	b.report.ratio(measure{fmt.Sprintf("Registry CPU per tenant, last %d of %d against the first", b.tenants, total), "ms", 1.3},
		perTenant[len(perTenant)-1], perTenant[0])
}
