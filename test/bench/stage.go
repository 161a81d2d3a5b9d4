package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// inFlight is the concurrency beyond which the API server gains nothing.
const inFlight = 128

// stage is a fresh control plane with the chart installed, for one side of a pair.
type stage struct {
	*rig.Install
	t    rig.T
	made int
}

// scopedT ends what was started on it before its parent ends.
type scopedT struct {
	rig.T
	ctx      context.Context
	cleanups []func()
}

func (t *scopedT) Context() context.Context { return t.ctx }
func (t *scopedT) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }

func (b bench) onStage(tls bool, play func(*stage)) {
	ctx, cancel := context.WithCancel(b.t.Context())
	t := &scopedT{T: b.t, ctx: ctx}
	end := sync.OnceFunc(func() {
		cancel()
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	})
	b.t.Cleanup(end)
	// Controllers would add the same load to both sides, and flatter the ratio.
	cluster := rig.New(t, cluster.Options{NoAudit: true, NoControllers: true})
	play(&stage{t: t, Install: cluster.Install(t, rig.Options{Stock: true, TLS: tls, Values: b.values})})
	end()
}

func (s *stage) each(names []string, do func(name string) error) {
	var group errgroup.Group
	group.SetLimit(inFlight)
	for _, name := range names {
		group.Go(func() error { return do(name) })
	}
	rig.Must(s.t, group.Wait())
}

// namespaces creates so many that are not yet tenants.
func (s *stage) namespaces(count int) []string {
	names := make([]string, count)
	for i := range names {
		s.made++
		names[i] = fmt.Sprintf("tenant-%05d", s.made)
	}
	s.each(names, func(name string) error {
		ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := s.Cluster.Client.CoreV1().Namespaces().Create(s.t.Context(), ns, metav1.CreateOptions{})
		return err
	})
	return names
}

func (s *stage) label(names ...string) {
	s.each(names, func(name string) error { return s.TrySetLabel(name, s.LabelKey, "true") })
}

// writes returns how many write requests the API server has answered, by its
// own count. Labelling, reviews, tokens and its own upkeep are left out.
func (s *stage) writes() float64 {
	metrics := rig.APIServerMetrics(s.t, s.Cluster)
	var writes float64
	for _, verb := range []string{"POST", "PUT", "PATCH", "APPLY", "DELETE"} {
		count := func(resource, subresource string) float64 {
			return metrics.Sum("apiserver_request_total",
				fmt.Sprintf("verb=%q", verb), fmt.Sprintf(",resource=%q", resource), fmt.Sprintf("subresource=%q", subresource))
		}
		writes += count("namespaces", "status")
		for _, resource := range []string{"serviceaccounts", "rolebindings", "resourcequotas", "limitranges", "networkpolicies", "events"} {
			writes += count(resource, "")
		}
	}
	return writes
}

// poll is rig.Await at a pace that suits a stopwatch, and with more patience.
func (s *stage) poll(every time.Duration, what string, done func() bool) {
	err := wait.PollUntilContextTimeout(s.t.Context(), every, 10*time.Minute, true, func(context.Context) (bool, error) {
		return done(), nil
	})
	if err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func (s *stage) apiServerPID() int {
	pid, err := s.Cluster.APIServerPID()
	rig.Must(s.t, err)
	return pid
}

func (s *stage) cpuDuring(pid int, work func()) time.Duration {
	before := s.cpu(pid)
	work()
	return s.cpu(pid) - before
}

func (s *stage) cpu(pid int) time.Duration {
	used, err := proc.CPU(pid)
	rig.Must(s.t, err)
	return used
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}
