package discovery

import (
	"context"
	"fmt"
	"maps"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Watcher follows every Namespace. A filtered watch could not tell a dropped
// label from a deletion, nor explain a near miss.
type Watcher struct {
	client   typedcorev1.CoreV1Interface
	rules    Rules
	log      *zap.Logger
	informer *kube.Informer
	listed   func()
}

// cached is all that is kept of a Namespace.
type cached struct{ lifecycle.Namespace }

func (c *cached) GetObjectMeta() metav1.Object { return &metav1.ObjectMeta{Name: c.Name} }

func (*cached) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject need not copy what is never modified.
func (c *cached) DeepCopyObject() runtime.Object { return c }

// NewWatcher returns a Watcher that has yet to be run.
func NewWatcher(client typedcorev1.CoreV1Interface, rules Rules, log *zap.Logger) *Watcher {
	w := &Watcher{client: client, rules: rules, log: log, listed: func() {}}
	w.informer = kube.NewInformer(log, kube.Source{
		Client:   client.RESTClient(),
		Resource: corev1.Resource("namespaces"),
		Trim: func(object runtime.Object) runtime.Object {
			ns, ok := object.(*corev1.Namespace)
			if !ok {
				return object
			}
			return w.trim(ns)
		},
		Listed: func(time.Time) { w.listed() },
	})
	return w
}

// trim shares what has not changed with the cached version, parts of which the state machine keeps.
func (w *Watcher) trim(full *corev1.Namespace) *cached {
	ns := w.rules.Classify(full)
	if old, ok := w.informer.Get(cache.ObjectName{Name: ns.Name}).(*cached); ok && old.UID == ns.UID {
		if ns.Name, ns.UID = old.Name, old.UID; maps.Equal(old.Labels, ns.Labels) {
			ns.Labels = old.Labels
		}
	}
	return &cached{Namespace: ns}
}

// AfterList sets, before Run, what to call each time a full list has been
// reported. One follows every outage, and so every restore of etcd.
func (w *Watcher) AfterList(listed func()) { w.listed = listed }

// Relist makes HasSynced false until the Namespaces have been listed afresh.
func (w *Watcher) Relist() { w.informer.Relist() }

// Run reports each Namespace, and then each change, in order, until ctx ends.
// A deleted Namespace is reported with no UID.
func (w *Watcher) Run(ctx context.Context, observe func(lifecycle.Namespace)) {
	w.informer.Run(ctx, func(before, after runtime.Object) {
		old, _ := before.(*cached)
		if ns, ok := after.(*cached); ok {
			if w.refused(ns) && !w.refused(old) {
				w.log.Warn("refused", zap.String("namespace", ns.Name), zap.String("reason", w.rules.Explain(ns.Namespace)))
			}
			observe(ns.Namespace)
		} else if old != nil {
			observe(lifecycle.Namespace{Name: old.Name})
		}
	})
}

func (w *Watcher) refused(ns *cached) bool {
	return ns != nil && w.rules.isProtected(ns.Name) && w.rules.matches(ns.Labels)
}

// HasSynced reports whether every Namespace of the first list has been reported.
func (w *Watcher) HasSynced() bool { return w.informer.HasSynced() }

// Problem returns what keeps the Watcher from reading the cluster, if anything does.
func (w *Watcher) Problem() error { return w.informer.Problem() }

// Lookup asks the API server, not the cache. The result has no UID if the
// namespace does not exist.
func (w *Watcher) Lookup(ctx context.Context, name string) (lifecycle.Namespace, error) {
	ns, err := w.client.Namespaces().Get(ctx, name, metav1.GetOptions{})
	switch {
	case kube.NamespaceNotFound(err, name):
		return lifecycle.Namespace{Name: name}, nil
	case err != nil:
		err = kube.Explain(err, kube.Permission{Verb: "get", Resource: "namespaces"})
		return lifecycle.Namespace{}, fmt.Errorf("cannot look up the namespace: %w", err)
	default:
		return w.rules.Classify(ns), nil
	}
}

// Explain says why a namespace has no record, and how to change that.
func (w *Watcher) Explain(name string) string {
	if ns, ok := w.informer.Get(cache.ObjectName{Name: name}).(*cached); ok {
		return w.rules.Explain(ns.Namespace)
	}
	return w.rules.Explain(lifecycle.Namespace{Name: name})
}
