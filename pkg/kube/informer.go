package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const (
	// pageSize keeps a page to some 20 MiB, and round trips few.
	pageSize = 10_000
	// pageTimeout keeps an API server that accepts and never answers from
	// stalling a list in silence.
	pageTimeout = time.Minute
	retryEvery  = time.Second
	logEvery    = 30 * time.Second
)

// Source says what an Informer caches, in all namespaces.
type Source struct {
	// Client is the REST client of the resource's group.
	Client   rest.Interface
	Resource schema.GroupResource
	// Labels and Fields are selectors.
	Labels, Fields string
	// Trim returns what to cache of an object. It sees each object once, a page
	// at a time, so a long list is never whole in memory. Its result is a
	// metav1.Object or a metav1.ObjectMetaAccessor with the name, namespace and
	// resource version.
	Trim func(runtime.Object) runtime.Object
}

// Informer caches a Source. Its lists are never stale, and it reports and
// quickly retries the errors that client-go would pass over. It runs a reflector
// itself, because a shared informer's backoff grows to a minute over a few
// restarts of the API server, and cannot be set.
type Informer struct {
	source    Source
	store     *store
	reflector *cache.Reflector
	log       *zap.Logger
	logging   rate.Sometimes

	mu      sync.Mutex
	problem error
}

// NewInformer returns an Informer that has yet to be run.
func NewInformer(log *zap.Logger, source Source) *Informer {
	i := &Informer{
		source:  source,
		store:   &store{objects: map[cache.ObjectName]runtime.Object{}},
		log:     log.With(zap.Stringer("resource", source.Resource)),
		logging: rate.Sometimes{Interval: logEvery},
	}
	resource := source.Resource.String()
	i.reflector = cache.NewReflectorWithOptions(
		&cache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.watch},
		nil, i.store, cache.ReflectorOptions{Name: resource, TypeDescription: resource})
	return i
}

// Run keeps the cache current until ctx ends, and reports each change in order:
// with no before for a new object, and no after for a deleted one. It runs once.
func (i *Informer) Run(ctx context.Context, changed func(before, after runtime.Object)) {
	i.store.changed = changed
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := i.reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil && !needsFreshList(err) {
			i.report("list", err)
		}
	}, retryEvery, 1, true)
}

// HasSynced reports whether every object of the first list has been reported.
func (i *Informer) HasSynced() bool { return i.store.synced.Load() }

// Get returns a cached object, or nil.
func (i *Informer) Get(name cache.ObjectName) runtime.Object { return i.store.get(name) }

// ResourceVersion returns how far the cache has come.
func (i *Informer) ResourceVersion() string { return i.reflector.LastSyncResourceVersion() }

// Problem returns why the last list or watch failed, or nil if it did not.
func (i *Informer) Problem() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.problem
}

// list ignores the reflector's resource version: "0" would let a lagging API
// server answer with a past in which a tenant is missing.
func (i *Informer) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metainternalversion.List{}
	for {
		var page runtime.Object
		err := i.persist(ctx, "list", func() (err error) {
			options := metav1.ListOptions{Limit: pageSize, Continue: all.Continue}
			page, err = i.request(options).Timeout(pageTimeout).Do(ctx).Get()
			return err
		})
		if err != nil {
			return nil, err
		}
		if err := i.appendPage(all, page); err != nil {
			return nil, fmt.Errorf("cannot read a list of %s: %w", i.source.Resource, err)
		}
		if all.Continue == "" {
			return all, nil
		}
	}
}

func (i *Informer) appendPage(all *metainternalversion.List, page runtime.Object) error {
	position, err := meta.ListAccessor(page)
	if err != nil {
		return err
	}
	all.ResourceVersion, all.Continue = position.GetResourceVersion(), position.GetContinue()
	return meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
		all.Items = append(all.Items, i.source.Trim(item))
		return nil
	})
}

func (i *Informer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	var stream watch.Interface
	err := i.persist(ctx, "watch", func() (err error) {
		stream, err = i.request(options).Watch(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return newTrimmedWatch(stream, i.source.Trim), nil
}

func (i *Informer) request(options metav1.ListOptions) *rest.Request {
	options.LabelSelector, options.FieldSelector = i.source.Labels, i.source.Fields
	return i.source.Client.Get().Resource(i.source.Resource.Resource).VersionedParams(&options, metav1.ParameterCodec)
}

// persist repeats a call until it succeeds or needs a fresh list.
func (i *Informer) persist(ctx context.Context, verb string, call func() error) error {
	for {
		err := call()
		if ctx.Err() != nil || needsFreshList(err) {
			return err
		}
		i.report(verb, err)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(retryEvery, 1)):
		}
	}
}

func needsFreshList(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

func (i *Informer) report(verb string, err error) {
	if err != nil {
		resource := i.source.Resource
		needed := Permission{Verb: verb, Group: resource.Group, Resource: resource.Resource}
		err = fmt.Errorf("cannot %s %s at the API server: %w", verb, resource, Explain(err, needed))
		i.logging.Do(func() { i.log.Error("cannot read the cluster; retrying", zap.Error(err)) })
	}
	i.mu.Lock()
	recovered := i.problem != nil && err == nil
	i.problem = err
	i.mu.Unlock()
	if recovered {
		i.log.Info("reading the cluster again")
	}
}
