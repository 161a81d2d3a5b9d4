package sidecar

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// ownProgram is a component that is not Fission's.
const ownProgram = "mine"

var kindsOf = map[string][]string{
	"executor": {"Environment", "Function"},
	"router":   {"Function", "HTTPTrigger"},
	"timer":    {"TimeTrigger"},
}

// component behaves toward the API as Fission 1.27's do. It learns its tenants
// from FissionTenants, ignores events outside them, and lists in each new one.
type component struct {
	t       *testing.T
	manager manager.Manager
	// stop returns once the component has stopped.
	stop func()

	mu      sync.Mutex
	tenants map[string]bool
	serves  map[string]bool // by kind and namespace
	losses  map[string]int  // by namespace: of the tenant, or of an object
	offers  map[string]int  // by kind and namespace: the events of its FissionTenant
	// blocked holds, by kind and namespace, what to wait for before taking a tenant on.
	blocked map[string]chan struct{}
}

func start(t *testing.T, sidecar *rig.Sidecar, name string, changes ...func(*manager.Options)) *component {
	t.Helper()
	c := newComponent(t, sidecar, name, changes...)
	c.run()
	return c
}

func electsLeader(in *rig.Install) func(*manager.Options) {
	return func(o *manager.Options) {
		o.LeaderElection, o.LeaderElectionReleaseOnCancel = true, true
		o.LeaderElectionNamespace, o.LeaderElectionID = in.FissionNamespace, "fission-executor"
		// The Lease changes hands only when it is given up.
		o.LeaseDuration, o.RenewDeadline, o.RetryPeriod = new(2*cluster.Patience), new(cluster.Patience), new(200*time.Millisecond)
	}
}

func newComponent(t *testing.T, sidecar *rig.Sidecar, name string, changes ...func(*manager.Options)) *component {
	t.Helper()
	options := manager.Options{
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Client:     client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	}
	for _, change := range changes {
		change(&options)
	}
	m, err := manager.New(sidecar.Config(), options)
	require.NoError(t, err)
	c := &component{
		t: t, manager: m,
		tenants: map[string]bool{}, serves: map[string]bool{}, losses: map[string]int{}, offers: map[string]int{},
		blocked: map[string]chan struct{}{},
	}

	if name == ownProgram {
		return c
	}
	onlyDeletes := predicate.Funcs{CreateFunc: never[event.CreateEvent], UpdateFunc: never[event.UpdateEvent]}
	require.NoError(t, builder.ControllerManagedBy(m).For(object("FissionTenant"), builder.WithPredicates(onlyDeletes)).Complete(reconcile.Func(c.forget)))
	inTenant := predicate.NewPredicateFuncs(func(o client.Object) bool { return c.knows(o.GetNamespace()) })
	for _, kind := range kindsOf[name] {
		require.NoError(t, builder.ControllerManagedBy(m).
			For(object(kind), builder.WithPredicates(inTenant)).
			Watches(object("FissionTenant"), handler.EnqueueRequestsFromMapFunc(c.takeOn(kind)),
				builder.WithPredicates(predicate.Funcs{DeleteFunc: never[event.DeleteEvent]})).
			Complete(c.reconciler(kind)))
	}
	return c
}

func never[E any](E) bool { return false }

func (c *component) run() {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.manager.Start(ctx); ctx.Err() == nil {
			c.t.Errorf("the component ended by itself: %v", err)
		}
	})
	c.stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(c.stop)
}

func (c *component) takeOn(kind string) handler.MapFunc {
	return func(ctx context.Context, tenant client.Object) (requests []reconcile.Request) {
		made, _ := tenant.(*unstructured.Unstructured)
		namespace, _, _ := unstructured.NestedString(made.Object, "spec", "namespace")
		c.mu.Lock()
		c.offers[kind+"/"+namespace]++
		blocked := c.blocked[kind+"/"+namespace]
		c.mu.Unlock()
		if blocked != nil {
			select {
			case <-blocked:
			case <-ctx.Done():
			}
		}
		c.mu.Lock()
		c.tenants[namespace] = true
		c.mu.Unlock()

		var objects unstructured.UnstructuredList
		objects.SetGroupVersionKind(kindOf(kind + "List"))
		if c.manager.GetAPIReader().List(ctx, &objects, client.InNamespace(namespace)) != nil {
			return nil
		}
		for _, o := range objects.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&o)})
		}
		return requests
	}
}

func (c *component) forget(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	err := c.manager.GetClient().Get(ctx, request.NamespacedName, object("FissionTenant"))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.losses[request.Name]++
	if apierrors.IsNotFound(err) {
		delete(c.tenants, request.Name)
	}
	return reconcile.Result{}, nil
}

func (c *component) reconciler(kind string) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		err := c.manager.GetClient().Get(ctx, request.NamespacedName, object(kind))
		if client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		key := kind + "/" + request.Namespace
		if c.serves[key] && err != nil {
			c.losses[request.Namespace]++
		}
		c.serves[key] = err == nil
		return reconcile.Result{}, nil
	}
}

// block keeps one controller from taking a tenant on, until release is called.
func (c *component) block(kind, namespace string) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	blocked := make(chan struct{})
	c.blocked[kind+"/"+namespace] = blocked
	return sync.OnceFunc(func() { close(blocked) })
}

func (c *component) knows(namespace string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tenants[namespace]
}

func (c *component) lost(namespace string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.losses[namespace]
}

func (c *component) offered(kind, namespace string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offers[kind+"/"+namespace]
}

// watch starts a further informer, and counts its deletions as losses.
func (c *component) watch(kind client.Object) {
	c.t.Helper()
	informer, err := c.manager.GetCache().GetInformer(c.t.Context(), kind)
	require.NoError(c.t, err)
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(deleted any) {
		name, _ := cache.DeletionHandlingObjectToName(deleted)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.losses[name.Namespace]++
	}})
	require.NoError(c.t, err)
}

// pools returns how many Deployments its cache has in a namespace.
func (c *component) pools(namespace string) int {
	var cached appsv1.DeploymentList
	require.NoError(c.t, c.manager.GetCache().List(c.t.Context(), &cached, client.InNamespace(namespace)))
	return len(cached.Items)
}

func (c *component) serving(kind, namespace string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serves[kind+"/"+namespace]
}

func (c *component) awaitServing(kind, namespace string, want bool) {
	c.t.Helper()
	await(c.t, fmt.Sprintf("serving the %s of %s to be %t", kind, namespace, want), func() bool { return c.serving(kind, namespace) == want })
}

func (c *component) awaitKnows(namespace string, want bool) {
	c.t.Helper()
	await(c.t, fmt.Sprintf("knowing %s to be %t", namespace, want), func() bool { return c.knows(namespace) == want })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	rig.Await(t, what, func() error {
		if !done() {
			return errors.New("it is not so")
		}
		return nil
	})
}
