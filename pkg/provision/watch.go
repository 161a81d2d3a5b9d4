package provision

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// watch gives the view the objects of one kind. By name, it sees others' objects
// too. By label, only a read shows what is in the way of ours.
type watch struct {
	*kube.Informer
	kind   *Kind
	name   string
	client rest.Interface
}

func (p *Provisioner) newWatch(kind *Kind, name string, client rest.Interface) *watch {
	w := &watch{kind: kind, name: name, client: client}
	source := kube.Source{
		Client:   client,
		Resource: kind.Resource().GroupResource(),
		Trim:     func(full runtime.Object) runtime.Object { return summarize(kind, full.(body)) }, //nolint:forcetypeassert // Every item has metadata.
		Listed:   func(began time.Time) { p.view.listed(began, func(ref Ref) bool { return p.watchFor(ref) == w }) },
		// Every install's: their bindings show who else needs an account of ours.
		Labels: config.LabelManagedBy + "=" + config.ManagedBy,
	}
	if name != "" {
		source.Labels, source.Fields = "", fields.OneTermEqualSelector("metadata.name", name).String()
	}
	w.Informer = kube.NewInformer(p.log, source)
	return w
}

func (p *Provisioner) watchFor(ref Ref) *watch {
	return p.watches[slices.IndexFunc(p.watches, func(w *watch) bool { return w.kind == ref.Kind && (w.name == "" || w.name == ref.Name) })]
}

// observe passes an informer's change to the view.
func (p *Provisioner) observe(before, after runtime.Object) {
	if o, ok := after.(*object); ok {
		p.view.observe(event{object: o})
	} else if o, ok := before.(*object); ok {
		p.view.observe(event{object: o, deleted: true})
	}
}

// Run keeps the caches current until ctx ends, and writes nothing. Once they have synced,
// it calls drifted for each tenant whose objects someone else creates, changes or deletes.
func (p *Provisioner) Run(ctx context.Context, drifted func(tenant string)) {
	var informers sync.WaitGroup
	defer informers.Wait()
	for _, w := range p.watches {
		informers.Go(func() { w.Run(ctx, p.observe) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), p.HasSynced) {
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.view.wake:
			for _, tenant := range p.view.takeDrifted() {
				drifted(tenant)
			}
		}
	}
}

// HasSynced reports whether the caches hold the first full lists. Until then,
// only Run and Problem may be called.
func (p *Provisioner) HasSynced() bool {
	if slices.ContainsFunc(p.watches, func(w *watch) bool { return !w.HasSynced() }) {
		return false
	}
	// Whatever the caller reads next, no later change goes unreported.
	p.view.startNotingDrift()
	return true
}

// Problem returns why a list or watch is failing, or nil.
func (p *Provisioner) Problem() error {
	for _, w := range p.watches {
		if err := w.Problem(); err != nil {
			return err
		}
	}
	return nil
}
