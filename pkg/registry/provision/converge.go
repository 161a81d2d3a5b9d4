package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	// maxRounds allows for the three steps of a group, and for a few that find a cache stale.
	maxRounds         = 8
	admissionCacheLag = 100 * time.Millisecond
)

// errStale means that a change rested on a stale cache, and is to be decided again.
var errStale = errors.New("the cache was stale")

// errNotNeeded means that an object which no watch shows is fine as it is.
var errNotNeeded = errors.New("no change is needed")

// converge makes the changes towards a goal that due picks, one step of each
// group at a time, and decides afresh after each.
func (p *Provisioner) converge(ctx context.Context, g goal, due func(Change) bool) outcome {
	if p.rules.sharesPodNamespace(g.tenant) {
		p.sharing.Lock()
		defer p.sharing.Unlock()
	}
	var result outcome
	unverified := p.view.takeUnverified(g.tenant)
	for i, err := range inParallel(unverified, func(_ int, o *object) error {
		_, _, err := p.get(ctx, o.Ref)
		return err
	}) {
		if err != nil {
			p.view.addUnverified(g.tenant, unverified[i])
			result.fail(wanted{object: unverified[i]}, err)
		}
	}

	// In a namespace new to us, all but certainly nothing is in the way. In any
	// other, reading first keeps a blocked tenant from writing at every retry.
	readFirst := slices.ContainsFunc(p.view.around(g.tenant), func(o *object) bool { return o.Namespace == g.tenant && p.rules.owns(o) })
	for round := 0; ; round++ {
		result.left = slices.DeleteFunc(p.rules.changes(g, p.view.around(g.tenant)), func(change Change) bool {
			return change.Action == Create && slices.Contains(result.notNeeded, change.Ref)
		})
		batch := slices.DeleteFunc(firstSteps(result.left), func(change Change) bool {
			// A webhook that strips our annotations is no reason to fail the tenant.
			stripped := change.Action == Update && change.want.metBy(change.have) && slices.Contains(result.written, change.String())
			return !due(change) || result.failed(change.group) || stripped
		})
		if len(batch) == 0 {
			return result
		}
		repaired := make([]bool, len(batch))
		errs := inParallel(batch, func(i int, change Change) (err error) {
			switch {
			case change.Action == Blocked:
				return change.Problem()
			case change.Action == Create && change.want.recorded() && g.unrecorded != nil:
				return g.unrecorded
			case round == maxRounds:
				return failure(lifecycle.CodeContested, "check whether another controller changes it", "%s did not settle in %d attempts", change.Ref, maxRounds)
			}
			repaired[i], err = p.view.contests.pace(g.tenant, change.Ref, func() error { return p.apply(ctx, change, readFirst) })
			// The chart's policy admits a profile's objects by the namespace's labels, which may have just changed.
			if round == 0 && change.want.body != nil && change.want.recorded() && refusedByAdmission(err) {
				return awaitAdmission(ctx)
			}
			return err
		})
		for i, change := range batch {
			p.note(&result, g.tenant, change, errs[i])
			if repaired[i] {
				result.repaired = appendNew(result.repaired, change.String())
			}
		}
	}
}

// note adds what came of a change to the outcome.
func (p *Provisioner) note(result *outcome, tenant string, change Change, err error) {
	about := change.want
	about.object = cmp.Or(about.object, change.have)
	switch {
	case err == nil:
		result.written = appendNew(result.written, change.String())
		if change.Action == Keep {
			result.kept = appendNew(result.kept, change.String())
		}
		if change.Action == Delete || change.Action == Revert {
			result.deleted = appendNew(result.deleted, change.String())
		}
	case errors.Is(err, errStale):
	case errors.Is(err, errNotNeeded):
		result.notNeeded = append(result.notNeeded, change.Ref)
	case change.Action == Unbind:
		result.fail(about, failure(lifecycle.CodeAccessLingers, "remove the finalizer, or have its controller finish",
			"%s still grants access, since the finalizer %s holds it: %w", change.Ref, change.have.finalizers, err))
	default:
		result.fail(about, err)
	}
	if mayHaveWritten(err) {
		p.view.addUnverified(tenant, about.object)
	}
}

// firstSteps returns the changes of each group's lowest step.
func firstSteps(changes []Change) []Change {
	var first []Change
	for _, change := range changes {
		if !slices.ContainsFunc(first, func(c Change) bool { return c.group == change.group && c.step < change.step }) {
			first = append(first, change)
		}
	}
	return first
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func inParallel[T any](items []T, do func(int, T) error) []error {
	errs := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { errs[i] = do(i, item) })
	}
	running.Wait()
	return errs
}

// apply makes one change. It returns nil only if it wrote.
func (p *Provisioner) apply(ctx context.Context, change Change, readFirst bool) error {
	if change.Action == Create && readFirst && !p.watchFor(change.Ref).seesOthers() {
		if _, have, err := p.get(ctx, change.Ref); err != nil {
			return err
		} else if have != nil {
			return p.applyTo(ctx, change, have)
		}
	}
	stored, err := p.write(ctx, change)
	switch {
	case apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
		_, have, err := p.get(ctx, change.Ref)
		if have != nil && change.Action == Create {
			return p.applyTo(ctx, change, have)
		}
		return cmp.Or(err, errStale)
	case change.Action != Create && isAbsent(err, change.Ref):
		return errStale
	case kube.NamespaceNotFound(err, change.Namespace):
		return p.confirmGone(ctx, change.Namespace, err)
	case err == nil && stored != nil && change.Action != Unbind && change.want.object != nil && !change.want.metBy(stored):
		return failure(lifecycle.CodeAdmissionRefused, "exempt it from the admission webhook or policy that changes it",
			"the API server stored %s with other labels or content than we sent", change.Ref)
	default:
		return err
	}
}

func (p *Provisioner) write(ctx context.Context, change Change) (*object, error) {
	switch {
	case change.Kind.OnNamespace():
		return p.writeKey(ctx, change)
	case change.Action == Update:
		return p.update(ctx, change.have, change.want)
	case change.Action == Revert:
		return p.patchLive(ctx, change.have, revertPatch)
	case change.Action == Unbind:
		return p.patch(ctx, change.Ref, types.MergePatchType, UnbindPatch(change.have.resourceVersion()))
	case change.Action == Keep:
		return p.patch(ctx, change.Ref, types.MergePatchType, KeepPatch(change.have.resourceVersion()))
	case change.Action == Replace && change.have.deleting:
		return nil, failure(lifecycle.CodeProvisioningFailed, "remove the finalizer", "%s must be replaced, and the finalizer %s holds it", change.Ref, change.have.finalizers)
	case change.Action != Create:
		if err := p.delete(ctx, change.have); err != nil {
			return nil, err
		}
		p.log.Info("deleted", zap.String("namespace", change.have.Tenant), zap.Stringer("object", change.Ref), zap.Bool("toReplace", change.Action == Replace))
		if change.Action == Delete {
			return nil, nil //nolint:nilnil // Nothing is stored.
		}
	}
	return p.create(ctx, change.want)
}

// applyTo goes on with a create that has found an object under its name. If no watch
// shows that object, the view will not have it in the next round either.
func (p *Provisioner) applyTo(ctx context.Context, change Change, have *object) error {
	if p.watchFor(change.Ref).shows(have) {
		return errStale
	}
	change.have, change.Action = have, p.rules.toReach(change.want, have)
	switch change.Action {
	case "":
		return errNotNeeded
	case Blocked:
		return change.Problem()
	default:
		return p.apply(ctx, change, false)
	}
}

// confirmGone returns notFound only if it is true. With an admission policy in
// force, the API server can say it of a namespace too new for its own cache.
func (p *Provisioner) confirmGone(ctx context.Context, namespace string, notFound error) error {
	_, err := p.client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if kube.NamespaceNotFound(err, namespace) {
		return notFound
	} else if err != nil {
		return fmt.Errorf("cannot get Namespace %s: %w", namespace, kube.Explain(err, kube.Permission{Verb: "get", Resource: "namespaces"}))
	}
	return awaitAdmission(ctx)
}

// awaitAdmission gives the API server's cache of Namespaces time to catch up with ours.
func awaitAdmission(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(admissionCacheLag):
	}
	return errStale
}
