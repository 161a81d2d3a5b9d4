// Package registry runs the state machine and carries out its effects. It is
// one of the service's own parts, not an API for other programs.
//
// One mutex guards the machine. Nothing done under it waits for the network:
// workers, streams and watches are woken, and fetch their own work.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/report"
)

// ErrNotSynced means that the registry has yet to read the whole cluster.
var ErrNotSynced = errors.New("the registry is still reading the cluster")

const (
	syncPoll = 2 * time.Millisecond
	// noticeBacklog is how far logging may fall behind before it slows the machine.
	noticeBacklog = 4096
	// stuckAfter is far above the longest input, which is the start with every tenant.
	stuckAfter = 30 * time.Second
)

// Parts is what a Registry is made of.
type Parts struct {
	Watcher      *discovery.Watcher
	Provisioner  *provision.Provisioner
	Conditions   report.Conditions
	Metrics      *report.Metrics
	QueueMetrics workqueue.MetricsProvider
	Log          *zap.Logger
}

// Registry is the leader's work. A standby only warms it.
type Registry struct {
	config lifecycle.Config
	parts  Parts
	// synced is closed once machine is set, and stopped once Run is ending.
	synced, stopped chan struct{}
	notices         chan []lifecycle.Notice
	warming         sync.Once
	// lockedAt is when mu was taken, or nil while it is free.
	lockedAt atomic.Pointer[time.Time]

	mu      sync.Mutex
	machine *lifecycle.Machine
	// early holds the Namespaces observed before there is a machine.
	early  map[string]lifecycle.Namespace
	queues queues
	// alarm rings at alarmAt, the machine's next deadline.
	alarm         *time.Timer
	alarmAt       time.Time
	subscriptions map[delivery.StreamID]*Subscription
	watches       map[*Watch]struct{}
}

// New returns a Registry that has yet to be run.
func New(config lifecycle.Config, parts Parts) *Registry {
	return &Registry{
		config:        config,
		parts:         parts,
		synced:        make(chan struct{}),
		stopped:       make(chan struct{}),
		notices:       make(chan []lifecycle.Notice, noticeBacklog),
		early:         map[string]lifecycle.Namespace{},
		alarm:         time.NewTimer(0),
		subscriptions: map[delivery.StreamID]*Subscription{},
		watches:       map[*Watch]struct{}{},
	}
}

// Warm keeps the caches current until ctx ends, and writes nothing. A standby that
// calls it takes over without reading the whole cluster first. A second call
// returns when the first does.
func (r *Registry) Warm(ctx context.Context) {
	r.warming.Do(func() {
		var running sync.WaitGroup
		r.parts.Watcher.AfterList(r.relisted)
		running.Go(func() { r.parts.Watcher.Run(ctx, r.observe) })
		running.Go(func() { r.parts.Provisioner.Run(ctx, r.drifted) })
		running.Wait()
	})
}

// Run leads until ctx ends, and returns once all writing has stopped. It runs
// once, and warms the caches itself if nobody else does.
func (r *Registry) Run(ctx context.Context, events report.Events) {
	var running sync.WaitGroup
	defer running.Wait()
	defer close(r.stopped)

	go r.Warm(ctx)
	watcher, provisioner := r.parts.Watcher, r.parts.Provisioner
	if wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		return watcher.HasSynced() && provisioner.HasSynced(), nil
	}) != nil {
		return
	}

	running.Go(func() { r.reportNotices(events) })
	r.start(provisioner.Inventory)
	defer r.queues.shutDown()
	r.startWorkers(ctx, &running)
	running.Go(func() { report.LogSummaries(ctx, r.parts.Log, r.Summary) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.alarm.C:
			r.update(func(m *lifecycle.Machine, now time.Time) {
				r.alarmAt = time.Time{}
				m.Advance(now)
			})
		}
	}
}

// start reads the inventory under the mutex, so that no drift falls between the two.
func (r *Registry) start(inventory func() map[string]lifecycle.Objects) {
	now := r.lock()
	defer r.unlock()
	r.queues = newQueues(r.parts.QueueMetrics)
	r.machine = lifecycle.New(now, r.config, slices.Collect(maps.Values(r.early)), inventory())
	r.early = nil
	r.dispatch()
	close(r.synced)
}

// Ready returns nil once the first sync is done, and until then what prevents it.
func (r *Registry) Ready() error {
	select {
	case <-r.synced:
		return nil
	default:
	}
	for _, problem := range []error{r.parts.Watcher.Problem(), r.parts.Provisioner.Problem()} {
		if problem != nil {
			return fmt.Errorf("%w: %w", ErrNotSynced, problem)
		}
	}
	return ErrNotSynced
}

func (r *Registry) observe(ns lifecycle.Namespace) {
	r.update(func(m *lifecycle.Machine, now time.Time) {
		switch {
		case m != nil:
			m.Observe(now, ns)
		case ns.UID == "":
			delete(r.early, ns.Name)
		default:
			r.early[ns.Name] = ns
		}
	})
}

func (r *Registry) relisted() {
	r.update(func(m *lifecycle.Machine, now time.Time) {
		if m != nil {
			m.Relisted(now)
		}
	})
}

func (r *Registry) drifted(tenant string) {
	r.update(func(m *lifecycle.Machine, now time.Time) {
		// Before the start, the inventory will show it.
		if m != nil {
			m.ObjectsChanged(now, tenant, r.parts.Provisioner.Objects(tenant))
		}
	})
}

// update gives the machine one input. The machine is nil until the first sync.
func (r *Registry) update(input func(m *lifecycle.Machine, now time.Time)) {
	now := r.lock()
	defer r.unlock()
	defer crashOnPanic()
	if input(r.machine, now); r.machine != nil {
		r.dispatch()
	}
}

func (r *Registry) lock() time.Time {
	r.mu.Lock()
	now := time.Now()
	r.lockedAt.Store(&now)
	return now
}

func (r *Registry) unlock() {
	r.lockedAt.Store(nil)
	r.mu.Unlock()
}

// Stuck returns an error while one input has held the machine for so long that no
// tenant can make progress, as when nothing reads the process's log.
func (r *Registry) Stuck() error {
	if since := r.lockedAt.Load(); since != nil && time.Since(*since) >= stuckAfter {
		return fmt.Errorf("the state machine has been stuck for %s", time.Since(*since).Round(time.Second))
	}
	return nil
}

// crashOnPanic repeats a panic where no RPC's recovery can catch it, and keeps the
// mutex until the process ends. A machine in an unknown state could take a tenant
// away, while a new leader rebuilds the state from the cluster.
func crashOnPanic() {
	if value := recover(); value != nil {
		message := fmt.Sprintf("the state machine failed, so the registry stops: %v\n\n%s", value, debug.Stack())
		go func() { panic(message) }()
		select {}
	}
}

// dispatch hands each of the machine's effects to whoever carries it out.
func (r *Registry) dispatch() {
	effects := r.machine.Drain()
	for _, task := range effects.Tasks {
		r.queues.add(task)
	}
	for _, id := range effects.Replaced {
		close(r.subscriptions[id].replaced)
	}
	for _, id := range effects.Wake {
		if s := r.subscriptions[id]; s != nil {
			signal(s.wake)
		}
	}
	if len(effects.Changed) > 0 {
		for watch := range r.watches {
			watch.mark(effects.Changed)
		}
	}
	if len(effects.Notices) > 0 {
		select {
		case r.notices <- effects.Notices:
		case <-r.stopped:
		}
	}
	if at, ok := r.machine.Deadline(); ok && !at.Equal(r.alarmAt) {
		r.alarmAt = at
		r.alarm.Reset(time.Until(at))
	}
}

func (r *Registry) reportNotices(events report.Events) {
	for {
		select {
		case <-r.stopped:
			return
		case notices := <-r.notices:
			for _, notice := range notices {
				report.LogNotice(r.parts.Log, notice)
				r.parts.Metrics.Count(notice)
				events.Record(notice)
			}
		}
	}
}

// signal wakes the reader of a channel with a buffer of one, and never blocks.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
