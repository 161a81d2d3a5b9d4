package provision

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const discoverEvery = 2 * time.Second

// watch follows a scope in all namespaces for the view, or else one source.
type watch struct {
	Scope
	// namespace is set for a source, which is cached whole.
	namespace string
	// optional is true if only a feature needs it. Its failure then fails the
	// tenants that use the feature, and does not keep the registry from starting.
	optional bool
	// retired is true if it has left the config, and is watched to be pruned.
	retired bool
	// pruned is true once a retired scope has nothing left.
	pruned atomic.Bool
	client rest.Interface

	// informer is nil until the kind is discovered, and undiscovered says why.
	informer     atomic.Pointer[kube.Informer]
	undiscovered atomic.Pointer[error]
	listed       atomic.Bool
}

// seesOthers reports whether the view gets every object of the watch's scope, whoever made it.
func (w *watch) seesOthers() bool {
	return w.Name != "" || w.Kind == LimitRange || w.Kind.OnNamespace()
}

// byLabel reports whether the API server sends only the objects with our managed-by label.
// Bindings and policies are all read, since access must end even if a tool has changed that label.
func (w *watch) byLabel() bool {
	return !w.seesOthers() && w.Kind != RoleBinding && w.Kind != NetworkPolicy
}

// shows reports whether the view gets this object. That includes every install's,
// since their bindings show who else needs an account of ours.
func (w *watch) shows(o *object) bool {
	return w.seesOthers() || o.labelled || !w.byLabel() && o.Install != ""
}

func (w *watch) problem() error {
	if informer := w.informer.Load(); informer != nil {
		return informer.Problem()
	} else if err := w.undiscovered.Load(); err != nil {
		return *err
	}
	return nil
}

// settled reports whether the registry need not wait for the watch any longer.
func (w *watch) settled() bool {
	informer := w.informer.Load()
	return informer != nil && informer.HasSynced() || w.optional && w.problem() != nil
}

// unavailable says why nothing is known of the watch's objects, or is nil.
func (w *watch) unavailable() error {
	problem := w.problem()
	_, explained := errors.AsType[*lifecycle.Failure](problem)
	switch {
	case explained:
		return problem
	case w.Kind.discovered != nil && kube.NotInstalled(problem):
		return w.Kind.notInstalled()
	case w.listed.Load():
		return nil
	case kube.RefusedByRBAC(problem):
		return failure(lifecycle.CodePermissionMissing, grant+w.permission("list").String()+"; nsregistry doctor names all that it lacks", "cannot list %s", w.Scope)
	default:
		return failure(lifecycle.CodeAPIUnavailable, "", "the API server has not listed %s yet", w.Scope)
	}
}

// newClient returns a client for any kind on the clientset's own connections.
// A kind with a Go type travels as protobuf.
func newClient(clientset kubernetes.Interface, kind *Kind) (rest.Interface, error) {
	core, ok := clientset.CoreV1().RESTClient().(*rest.RESTClient)
	if !ok {
		return nil, errors.New("the clientset does not talk to an API server")
	}
	cluster, version := &rest.Config{Host: core.Get().AbsPath("/").URL().String(), QPS: -1}, kind.gvk().GroupVersion()
	if kind == Secret {
		cluster.WarningHandler = rest.NoWarnings{} // A webhook's warning may quote the data.
	}
	if !scheme.Scheme.Recognizes(kind.gvk()) {
		return kube.UnstructuredClient(cluster, core.Client, version)
	}
	cluster.APIPath, cluster.GroupVersion, cluster.NegotiatedSerializer = kind.apiPath(), &version, scheme.Codecs.WithoutConversion()
	cluster.ContentType, cluster.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	return rest.RESTClientForConfigAndClient(cluster, core.Client)
}

// follow runs a watch until ctx ends. It first waits for the kind to be installed.
func (p *Provisioner) follow(ctx context.Context, w *watch) {
	for {
		err := w.Kind.Discover(ctx, p.client)
		if err == nil {
			w.client, err = newClient(p.client, w.Kind)
		}
		if err == nil {
			break
		}
		w.undiscovered.Store(&err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(discoverEvery):
		}
	}
	source := kube.Source{
		Client: w.client, Resource: w.Kind.Resource().GroupResource(), Namespace: w.namespace,
		Trim: func(item runtime.Object) runtime.Object { return p.trim(w, item) },
		Listed: func(began time.Time) {
			p.view.listed(began, p.covers(w))
			if first := !w.listed.Swap(true); first || kube.NotInstalled(w.problem()) {
				p.view.markAll()
			}
		},
	}
	if w.Name != "" {
		source.Fields = fields.OneTermEqualSelector("metadata.name", w.Name).String()
	} else if w.byLabel() {
		source.Labels = config.LabelManagedBy + "=" + config.ManagedBy
	}
	informer := kube.NewInformer(p.log, source)
	w.informer.Store(informer)
	informer.Run(ctx, func(before, after runtime.Object) { p.observe(w, before, after) })
}

// trim returns what a watch caches of an object.
func (p *Provisioner) trim(w *watch, item runtime.Object) runtime.Object {
	full, ok := item.(body)
	switch {
	case !ok || w.namespace != "":
		return item
	case w.Kind.OnNamespace():
		return p.rules.recognizeKeys(w.Kind, full)
	}
	if found := p.rules.recognize(w.Kind, full); w.shows(found) {
		return found
	}
	return nil
}

// observe passes an informer's change to the view.
func (p *Provisioner) observe(w *watch, before, after runtime.Object) {
	if w.Kind.OnNamespace() {
		p.observeKeys(before, after)
		return
	}
	if w.namespace != "" {
		was, _ := before.(body)
		now, _ := after.(body)
		if was == nil || now == nil || !summarize(w.Kind, was).matches(summarize(w.Kind, now)) {
			p.view.markAll()
		}
		return
	}
	e := event{deleted: after == nil}
	if e.object, _ = after.(*object); e.deleted {
		e.object, _ = before.(*object)
	}
	// Two watches may see one object, at different times.
	if e.object != nil && p.watchFor(e.Ref) == w {
		p.view.observe(e)
	}
}

func (p *Provisioner) allWatches() []*watch { return *p.watches.Load() }

// watchFor returns the watch by the object's name if there is one, or else that of its kind.
func (p *Provisioner) watchFor(ref Ref) (found *watch) {
	for _, w := range p.allWatches() {
		if w.Kind == ref.Kind && w.namespace == "" && (w.Name == ref.Name || w.Name == "" && found == nil) {
			found = w
		}
	}
	return found
}

func (p *Provisioner) covers(w *watch) func(Ref) bool {
	return func(ref Ref) bool { return p.watchFor(ref) == w }
}

// readSource is the sourceReader of the caches.
func (p *Provisioner) readSource(ref Ref) (body, error) {
	for _, w := range p.allWatches() {
		if w.Scope != (Scope{ref.Kind, ref.Name}) || w.namespace != ref.Namespace {
			continue
		}
		if err := w.unavailable(); err != nil {
			return nil, err
		}
		if source, ok := w.informer.Load().Get(cache.NewObjectName(ref.Namespace, ref.Name)).(body); ok {
			return source, nil
		}
	}
	fix := "create it, or take it out of the profile's copies"
	if ref == p.rules.master() {
		fix = "install Fission with internalAuth on, or turn internalAuth off here too"
	}
	return nil, failure(lifecycle.CodeSourceMissing, fix, "the source %s does not exist", ref)
}
