package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// watchTimeout is short because the check for a restored etcd runs between watches.
	watchTimeout = 30 * time.Second
	logEvery     = 30 * time.Second
)

// retries has a low cap, so that an outage of any length is over for us within seconds.
var retries = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.4, Cap: 5 * time.Second, Steps: math.MaxInt}

var errRewound = errors.New("the cluster's history has gone backwards, as after a restore of etcd")

// Informer caches a Source.
//
// It lists and watches by itself, because client-go's reflector resumes a watch
// after any outage, and so stays stale for good once etcd has been restored. The
// reflector also holds a whole list in memory, hides its errors, and backs off
// for up to a minute.
type Informer struct {
	source  Source
	log     *zap.Logger
	logging rate.Sometimes

	// mu guards the rest, which only Run and Relist write.
	mu      sync.RWMutex
	objects map[cache.ObjectName]runtime.Object
	version string
	synced  bool
	problem error
	// abandon ends the current list or watch.
	abandon context.CancelFunc
}

// NewInformer returns an Informer that has yet to be run.
func NewInformer(log *zap.Logger, source Source) *Informer {
	return &Informer{
		source:  source,
		log:     log.With(zap.Stringer("resource", source.Resource)),
		logging: rate.Sometimes{Interval: logEvery},
		objects: map[cache.ObjectName]runtime.Object{},
		abandon: func() {},
	}
}

// Run keeps the cache current until ctx ends, and reports each change in order:
// with no before for a new object, and no after for a deleted one. A list reports
// every object, changed or not. It runs once.
func (i *Informer) Run(ctx context.Context, changed func(before, after runtime.Object)) {
	backoff := retries
	for ctx.Err() == nil {
		attempt, abandon := context.WithCancel(ctx)
		i.locked(func() { i.abandon = abandon })
		began := time.Now()
		i.listAndWatch(attempt, changed)
		if time.Since(began) > watchTimeout {
			backoff = retries
		}
		select {
		case <-attempt.Done():
		case <-time.After(backoff.Step()):
		}
		abandon()
	}
}

// listAndWatch returns at the first failure. Only a new list is safe then: a
// restored etcd may have passed our resource version again, with another history.
func (i *Informer) listAndWatch(ctx context.Context, changed func(before, after runtime.Object)) {
	if err := i.list(ctx, changed); err != nil {
		i.report(ctx, "list", err)
		return
	}
	for {
		began := time.Now()
		if err := i.watch(ctx, changed); err != nil {
			i.report(ctx, "watch", err)
			return
		}
		// A watch that is closed at once must not make a busy loop.
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(began.Add(time.Second))):
		}
		if err := i.source.checkHistory(ctx, i.ResourceVersion()); err != nil {
			i.report(ctx, "list", err)
			return
		}
	}
}

func (i *Informer) list(ctx context.Context, changed func(before, after runtime.Object)) error {
	began := time.Now()
	items, version, err := i.source.list(ctx)
	if err != nil {
		return err
	}
	unlisted := maps.Clone(i.objects)
	for _, item := range items {
		name, err := cache.ObjectToName(item)
		if err != nil {
			return err
		}
		delete(unlisted, name)
		i.store(name, item, changed)
	}
	for name := range unlisted {
		i.store(name, nil, changed)
	}
	i.locked(func() { i.version = version })
	if i.source.Listed != nil {
		i.source.Listed(began)
	}
	// If Relist came meanwhile, this list is too old to count.
	i.locked(func() { i.synced = i.synced || ctx.Err() == nil })
	return nil
}

// watch returns nil if the server ends the watch without an error.
func (i *Informer) watch(ctx context.Context, changed func(before, after runtime.Object)) error {
	// The deadline is for a connection that has died in silence.
	ctx, cancel := context.WithTimeout(ctx, watchTimeout*3/2)
	defer cancel()
	stream, err := i.source.request(metav1.ListOptions{
		Watch: true, ResourceVersion: i.ResourceVersion(), AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchTimeout.Seconds())),
	}).Watch(ctx)
	if err != nil {
		return err
	}
	defer stream.Stop()
	i.report(ctx, "watch", nil)
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		object, err := meta.Accessor(event.Object)
		if err != nil {
			return err
		}
		name, version := cache.MetaObjectToName(object), object.GetResourceVersion()
		switch event.Type {
		case watch.Added, watch.Modified:
			i.store(name, i.source.Trim(event.Object), changed)
		case watch.Deleted:
			i.store(name, nil, changed)
		default:
		}
		i.locked(func() { i.version = version })
	}
	return ctx.Err()
}

func (i *Informer) store(name cache.ObjectName, after runtime.Object, changed func(before, after runtime.Object)) {
	before := i.objects[name]
	i.locked(func() {
		if after == nil {
			delete(i.objects, name)
		} else {
			i.objects[name] = after
		}
	})
	if before != nil || after != nil {
		changed(before, after)
	}
}

func (i *Informer) locked(write func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	write()
}

func (i *Informer) report(ctx context.Context, verb string, err error) {
	switch resource := i.source.Resource; {
	case errors.Is(ctx.Err(), context.Canceled), apierrors.IsResourceExpired(err), apierrors.IsGone(err):
		return
	case errors.Is(err, errRewound):
		i.log.Warn("reading the cluster afresh", zap.Error(err))
		return
	case err != nil:
		needed := Permission{Verb: verb, Group: resource.Group, Resource: resource.Resource}
		err = fmt.Errorf("cannot %s %s at the API server: %w", verb, resource, Explain(err, needed))
		i.logging.Do(func() { i.log.Error("cannot read the cluster; retrying", zap.Error(err)) })
	case i.Problem() != nil:
		i.log.Info("reading the cluster again")
	}
	i.locked(func() { i.problem = err })
}

// Relist makes HasSynced false until a list that begins after this call has been reported.
func (i *Informer) Relist() {
	i.locked(func() {
		i.synced = false
		i.abandon()
	})
}

// HasSynced reports whether every object of the first list has been reported.
func (i *Informer) HasSynced() bool {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.synced
}

// Get returns a cached object, or nil.
func (i *Informer) Get(name cache.ObjectName) runtime.Object {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.objects[name]
}

// ResourceVersion returns how far the cache has come. A list can lower it.
func (i *Informer) ResourceVersion() string {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.version
}

// Problem returns why the last list or watch failed, or nil if it did not.
func (i *Informer) Problem() error {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.problem
}
