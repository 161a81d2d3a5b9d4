package provision

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

const sweepEvery = 3 * time.Second

// watch feeds the view with the objects of one kind and, if given, one name.
type watch struct {
	*kube.Informer
	kind Kind
	name string
	// passed is the version that the informer had reached at the last sweep.
	passed uint64
}

func newWatches(client kubernetes.Interface, install config.Install, log *zap.Logger) []*watch {
	watches := []*watch{
		{kind: ServiceAccount, name: config.FetcherAccount},
		{kind: ServiceAccount, name: config.BuilderAccount},
		{kind: RoleBinding},
		{kind: LimitRange, name: install.Name},
		{kind: ResourceQuota, name: install.Name},
		{kind: NetworkPolicy},
	}
	for _, w := range watches {
		source := kube.Source{
			Client:   w.kind.client(client),
			Resource: w.kind.Resource().GroupResource(),
			Trim:     func(full runtime.Object) runtime.Object { return summarize(full) },
		}
		if w.kind.watchedByName() {
			source.Fields = fields.OneTermEqualSelector("metadata.name", w.name).String()
		} else {
			// Every install's: their bindings show who else needs an account of ours.
			source.Labels = config.LabelManagedBy + "=" + config.ManagedBy
		}
		w.Informer = kube.NewInformer(log, source)
	}
	return watches
}

// feed passes an informer's change to the view.
func (p *Provisioner) feed(before, after runtime.Object) {
	if o, ok := after.(*object); ok {
		p.view.observe(event{object: o})
	} else if o, ok := before.(*object); ok {
		p.view.observe(event{object: o, deleted: true})
	}
}

// missed reports whether the watch has gone past o's version and does not have it.
func (w *watch) missed(o *object) bool {
	if o.Kind != w.kind || (w.name != "" && o.Name != w.name) || o.version > w.passed {
		return false
	}
	stored, ok := w.Get(cache.NewObjectName(o.Namespace, o.Name)).(*object)
	return !ok || stored.uid != o.uid
}

// Run keeps the caches current until ctx ends. Once they have synced, it calls
// drifted for each tenant whose objects someone else creates, changes or deletes.
func (p *Provisioner) Run(ctx context.Context, drifted func(tenant string)) {
	var informers sync.WaitGroup
	defer informers.Wait()
	for _, w := range p.watches {
		informers.Go(func() { w.Run(ctx, p.feed) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), p.HasSynced) {
		return
	}
	sweep := time.NewTimer(sweepEvery)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.view.wake:
			for _, tenant := range p.view.takeDrifted() {
				drifted(tenant)
			}
		case <-sweep.C:
			for _, w := range p.watches {
				p.view.dropMissed(w.missed)
				w.passed = parseVersion(w.ResourceVersion())
			}
			sweep.Reset(sweepEvery)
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
