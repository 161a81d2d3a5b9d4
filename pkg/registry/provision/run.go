package provision

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const syncPoll = 10 * time.Millisecond

// newWatches returns the watches that the config calls for.
func newWatches(r rules) []*watch {
	var watches []*watch
	for _, scope := range []Scope{
		{ServiceAccount, fission.FetcherAccount}, {ServiceAccount, fission.BuilderAccount},
		{Kind: RoleBinding}, {Kind: LimitRange}, {ResourceQuota, r.install.Name}, {Kind: NetworkPolicy},
	} {
		watches = append(watches, &watch{Scope: scope})
	}
	watches = addWatches(watches, r.scopes(), false)
	if copies, watched := r.masterCopies(); watched {
		watches = addWatches(watches, []Scope{copies}, false)
	}
	for _, source := range r.sources() {
		watches = append(watches, &watch{Scope: Scope{source.Kind, source.Name}, namespace: source.Namespace, optional: true})
	}
	return watches
}

func addWatches(watches []*watch, scopes []Scope, retired bool) []*watch {
	for _, scope := range scopes {
		if !slices.ContainsFunc(watches, func(w *watch) bool { return w.Scope == scope && w.namespace == "" }) {
			watches = append(watches, &watch{Scope: scope, optional: true, retired: retired})
		}
	}
	return watches
}

// Run keeps the caches current until ctx ends, and writes nothing. Once they have synced,
// it calls drifted for each tenant whose objects or sources someone else changes.
func (p *Provisioner) Run(ctx context.Context, drifted func(tenant string)) {
	var running sync.WaitGroup
	defer running.Wait()
	configured := p.allWatches()
	for _, w := range configured {
		running.Go(func() { p.follow(ctx, w) })
	}
	if wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		retired, err := p.retiredScopes(ctx)
		p.watches.Store(new(addWatches(slices.Clone(configured), retired, true)))
		p.recordProblem.Store(&err)
		return err == nil, nil
	}) != nil {
		return
	}
	for _, w := range p.allWatches()[len(configured):] {
		running.Go(func() { p.follow(ctx, w) })
	}
	if wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) { return p.HasSynced(), nil }) != nil {
		return
	}
	for _, warning := range p.Unprunable() {
		p.log.Warn("cannot prune", zap.String("problem", warning.Message), zap.String("fix", warning.Fix))
	}

	forget := time.NewTicker(forgetAfter)
	defer forget.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-forget.C:
			p.view.contests.forgetQuiet()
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
	if read := p.recordProblem.Load(); read == nil || *read != nil || slices.ContainsFunc(p.allWatches(), func(w *watch) bool { return !w.settled() }) {
		return false
	}
	// Whatever the caller reads next, no later change goes unreported.
	p.view.startNotingDrift()
	return true
}

// Problem returns what keeps the caches from syncing or staying current, or nil.
func (p *Provisioner) Problem() error {
	for _, w := range p.allWatches() {
		if err := w.problem(); err != nil && !w.optional {
			return err
		}
	}
	if err := p.recordProblem.Load(); err != nil {
		return *err
	}
	return nil
}
