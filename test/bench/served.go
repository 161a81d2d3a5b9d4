package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// served is a stage on which the registry and three components run.
type served struct {
	*stage
	registry *rig.Registry
	// active counts the tenants so far, the static one included.
	active int
}

func (s *stage) serve() *served {
	run := &served{stage: s, registry: s.NewRegistry("--pprof"), active: 1}
	run.registry.Binary = rig.PlainBinary(s.t, rig.RegistryProgram)
	run.registry.Start()
	run.registry.AwaitReady()
	for _, component := range rig.Required() {
		s.StartComponent(component, "--list=")
	}
	s.AwaitActive(s.Static)
	return run
}

// burst labels namespaces, and returns the times until all are ACTIVE and until
// all have the condition too.
func (s *served) burst(names []string) (toActive, toCondition time.Duration) {
	s.active += len(names)
	start := time.Now()
	s.label(names...)
	// Asking more often would take processor time that the baseline does not lose.
	s.poll(100*time.Millisecond, "the burst", func() bool { return int(s.Summary().GetPhaseCounts()["active"]) == s.active })
	toActive = time.Since(start)
	s.awaitIdle()
	toCondition = time.Since(start)
	s.AwaitActive(slices.Max(names))
	return toActive, toCondition
}

// awaitIdle waits until the registry has finished every task that it queued.
func (s *served) awaitIdle() {
	s.poll(100*time.Millisecond, "the registry's queues", func() bool {
		metrics, err := s.registry.Scrape()
		rig.Must(s.t, err)
		return metrics.Sum("workqueue_adds_total") == metrics.Sum("workqueue_work_duration_seconds_count")
	})
}

// single onboards one tenant after calling before, and returns the time from
// its label to a watcher seeing it ACTIVE.
func (s *served) single(name string, before func()) time.Duration {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	watch, err := s.Admin.WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: name})
	rig.Must(s.t, err)
	active := func() bool {
		changes, err := watch.Recv()
		rig.Must(s.t, err)
		return slices.ContainsFunc(changes.GetNamespaces(), func(r *rig.Record) bool { return r.GetPhase() == rig.Active })
	}
	active()
	s.active++
	before()
	return timed(func() {
		s.label(name)
		for done := false; !done; {
			done = active()
		}
	})
}

// singleDuringResync is single, just after a request to resync every tenant.
func (s *served) singleDuringResync(name string) time.Duration {
	resyncs := func() float64 { return s.registry.Metric("nsregistry_events_total", `type="resync"`) }
	wanted := resyncs() + float64(s.active*len(rig.Required()))
	took := s.single(name, func() {
		_, err := s.Admin.Resync(s.t.Context(), &nsregistryv1.ResyncRequest{})
		rig.Must(s.t, err)
	})
	s.poll(100*time.Millisecond, "the resync", func() bool { return resyncs() >= wanted })
	s.awaitAnswered(len(rig.Required()))
	return took
}

func (s *served) awaitAnswered(streams int) {
	s.poll(20*time.Millisecond, "the subscribers' acks", func() bool {
		list, err := s.Admin.ListSubscribers(s.t.Context(), &nsregistryv1.ListSubscribersRequest{})
		rig.Must(s.t, err)
		busy := func(s *nsregistryv1.Subscriber) bool { return !s.GetSynced() || s.GetPending() > 0 }
		return len(list.GetSubscribers()) == streams && !slices.ContainsFunc(list.GetSubscribers(), busy)
	})
}

// restart returns the time from starting a process to its being ready.
func (s *served) restart() time.Duration {
	s.registry.Kill()
	return timed(func() {
		s.registry.Start()
		s.poll(5*time.Millisecond, "the first sync", func() bool {
			_, err := s.registry.Get("/readyz")
			return err == nil
		})
	})
}

// profile saves profiles of the next seconds, if a directory is given.
func (s *served) profile(directory string) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if directory == "" {
			return
		}
		for _, profile := range []struct{ file, path string }{{"cpu", "profile?seconds=8"}, {"heap", "heap"}} {
			body, err := s.registry.Get("/debug/pprof/" + profile.path)
			rig.Must(s.t, err)
			rig.Must(s.t, os.WriteFile(filepath.Join(directory, fmt.Sprint(profile.file, ".prof")), []byte(body), 0o644))
		}
	}()
	return func() { <-done }
}
