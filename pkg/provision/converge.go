package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// maxRounds allows for the three steps of a lane, and for a few that find a cache stale.
	maxRounds         = 8
	admissionCacheLag = 100 * time.Millisecond
)

// errStale means that a change rested on a stale cache, and is to be decided again.
var errStale = errors.New("the cache was stale")

// converge makes the changes towards a goal, one step of each lane at a time,
// and decides afresh after each.
func (p *Provisioner) converge(ctx context.Context, g goal) outcome {
	if p.rules.sharesPodNamespace(g.tenant) {
		p.sharing.Lock()
		defer p.sharing.Unlock()
	}
	var result outcome
	doubted := p.doubts.take(g)
	for i, err := range inParallel(doubted, func(ref Ref) error {
		_, err := p.api.get(ctx, ref)
		return err
	}) {
		if err != nil {
			p.doubts.add(g.tenant, doubted[i])
			result.fail(doubted[i], err)
		}
	}

	// In a namespace new to us, all but certainly nothing is in the way. In any
	// other, reading first keeps a blocked tenant from writing at every retry.
	readFirst := slices.ContainsFunc(p.view.around(g.tenant), func(o *object) bool { return o.Namespace == g.tenant })
	for round := 0; ; round++ {
		batch := nextSteps(p.rules.changes(g, p.view.around(g.tenant)), result)
		if len(batch) == 0 {
			return result
		}
		errs := inParallel(batch, func(change Change) error {
			if round == maxRounds {
				return fmt.Errorf("%s did not settle in %d attempts; check whether another controller changes it", change.Ref, maxRounds)
			}
			return p.apply(ctx, change, readFirst)
		})
		for i, change := range batch {
			switch err := errs[i]; {
			case err == nil:
				result.wrote(change.Ref)
			case !errors.Is(err, errStale):
				result.fail(change.Ref, err)
				if mayHaveWritten(err) {
					p.doubts.add(g.tenant, change.Ref)
				}
			}
		}
	}
}

// nextSteps returns the first step of each lane that has not failed.
func nextSteps(changes []Change, soFar outcome) []Change {
	var batch []Change
	for _, change := range changes {
		lane, last := change.Kind.lane(), len(batch)-1
		laterStep := last >= 0 && batch[last].Kind.lane() == lane && batch[last].step < change.step
		if !laterStep && len(soFar.failures[lane]) == 0 {
			batch = append(batch, change)
		}
	}
	return batch
}

func inParallel[T any](items []T, do func(T) error) []error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = do(item) })
	}
	group.Wait()
	return errs
}

// apply makes one change. It returns nil only if it wrote.
func (p *Provisioner) apply(ctx context.Context, change Change, readFirst bool) error {
	if change.Action == Blocked {
		return p.rules.inTheWay(change.want)
	}
	if change.Action == Create && readFirst && !change.Kind.watchedByName() {
		if found, err := p.reread(ctx, change); found || err != nil {
			return cmp.Or(err, errStale)
		}
	}
	stored, err := p.write(ctx, change)
	switch {
	case apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
		_, err := p.reread(ctx, change)
		return cmp.Or(err, errStale)
	case change.Action != Create && isAbsent(err, change.Ref):
		return errStale
	case isNotFound(err, "namespaces"):
		return p.confirmGone(ctx, change.Namespace, err)
	case err == nil && stored != nil && !stored.matches(change.want.object):
		return fmt.Errorf("the API server stored %s with other labels or content than we sent; exempt it from the admission webhook or policy that changes it", change.Ref)
	default:
		return err
	}
}

func (p *Provisioner) write(ctx context.Context, change Change) (*object, error) {
	if change.Action == Update {
		return p.api.patch(ctx, change.have, change.want)
	}
	if change.Action == Replace && change.have.deleting {
		return nil, fmt.Errorf("%s must be replaced, and a finalizer holds it; remove the finalizer", change.Ref)
	}
	if change.Action != Create {
		if err := p.api.delete(ctx, change.have); err != nil || change.Action == Delete {
			return nil, err
		}
	}
	return p.api.create(ctx, change.want)
}

// reread corrects the view, and fails if it finds the name taken.
func (p *Provisioner) reread(ctx context.Context, change Change) (found bool, err error) {
	have, err := p.api.get(ctx, change.Ref)
	if err == nil && change.Action == Create && p.rules.toReach(change.want, have) == Blocked {
		err = p.rules.inTheWay(change.want)
	}
	return have != nil, err
}

// confirmGone returns notFound only if it is true. With an admission policy in
// force, the API server can say it of a namespace too new for its own cache.
func (p *Provisioner) confirmGone(ctx context.Context, namespace string, notFound error) error {
	exists, err := p.api.namespaceExists(ctx, namespace)
	if err != nil || !exists {
		return cmp.Or(err, notFound)
	}
	select {
	case <-ctx.Done():
	case <-time.After(admissionCacheLag):
	}
	return errStale
}
