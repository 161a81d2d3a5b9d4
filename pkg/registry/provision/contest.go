package provision

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const (
	// promptRepairs allows for a person who edits an object a few times.
	promptRepairs = 3
	firstBackoff  = time.Second
	maxBackoff    = 30 * time.Second
	// holdTime is how long a delayed repair must last to count, so that the phase does not flap.
	holdTime = 2 * time.Second
	// minWarning is how long after the last repair an object is still reported.
	minWarning = 10 * time.Second
	// forgetAfter is how long an object must be left alone for its repairs to be prompt again.
	forgetAfter = 2 * time.Minute
)

// contests slows the repairs of an object that another writer keeps changing.
type contests struct {
	mu       sync.Mutex
	byTenant map[string]map[Ref]*contest
}

type contest struct {
	// changed is true from someone else's change until our next write.
	changed bool
	// manager is the other writer's field manager. A deletion leaves none.
	manager string
	repairs int
	// delayed is true if a repair has had to wait since the object last held.
	delayed             bool
	changedAt, repaired time.Time
}

func (c *contest) backoff() time.Duration {
	if c.repairs < promptRepairs {
		return 0
	}
	return min(firstBackoff<<min(c.repairs-promptRepairs, 10), maxBackoff)
}

func (c *contest) warning(ref Ref) lifecycle.Warning {
	w := lifecycle.Warning{
		Code: lifecycle.CodeContested, Object: ref.String(), Manager: c.manager,
		Message: fmt.Sprintf("the field manager %q keeps changing %s, so its repairs are slowed", c.manager, ref),
		Fix:     "exempt objects labelled app.kubernetes.io/managed-by=nsregistry from that controller",
	}
	if c.manager == "" {
		w.Message = fmt.Sprintf("another writer keeps deleting or changing %s, so its repairs are slowed", ref)
		w.Fix = "find it in the API server's audit log, and " + w.Fix
	}
	return w
}

func (c *contest) failure(ref Ref) error {
	w := c.warning(ref)
	return failure(w.Code, w.Fix, "%s", w.Message)
}

// noteChange records that someone else created, changed or deleted one of a tenant's objects.
func (all *contests) noteChange(tenant string, ref Ref, manager string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byTenant[tenant] == nil {
		all.byTenant[tenant] = map[Ref]*contest{}
	}
	c := cmp.Or(all.byTenant[tenant][ref], &contest{})
	// The first name stays, since each new text is an Event.
	c.changed, c.changedAt, c.manager = true, time.Now(), cmp.Or(c.manager, manager)
	all.byTenant[tenant][ref] = c
}

// pace calls write, unless it would be a repair that is not yet due.
func (all *contests) pace(tenant string, ref Ref, write func() error) (repaired bool, err error) {
	all.mu.Lock()
	c := all.byTenant[tenant][ref]
	if c == nil || !c.changed {
		all.mu.Unlock()
		return false, write()
	}
	defer all.mu.Unlock()
	if time.Since(c.repaired) < c.backoff() {
		c.delayed = true
		return false, c.failure(ref)
	}
	// The next change can arrive before write returns.
	c.changed = false
	all.mu.Unlock()
	err = write()
	all.mu.Lock()
	if err != nil {
		c.changed = true
		return false, err
	}
	c.repairs++
	c.repaired = time.Now()
	return true, nil
}

// report adds the tenant's contested objects to an outcome, and when to look at them again.
func (all *contests) report(g goal, result *outcome) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for ref, c := range all.byTenant[g.tenant] {
		if c.repairs <= promptRepairs && !c.delayed {
			continue
		}
		since := time.Since(c.repaired)
		c.delayed = c.delayed && (since < holdTime || c.changed && since < c.backoff())
		if want := findWanted(g.wanted, ref); c.delayed && want.object != nil && !result.failed(want.group()) {
			result.fail(want, c.failure(ref))
		}
		warnFor := max(minWarning, 2*c.backoff())
		if since < warnFor {
			result.warnings = append(result.warnings, c.warning(ref))
		}
		for _, step := range []time.Duration{holdTime, c.backoff(), warnFor} {
			if wait := step - since; wait > 0 && (result.retryAfter == 0 || wait < result.retryAfter) {
				result.retryAfter = wait
			}
		}
	}
}

func (all *contests) forget(tenant string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byTenant, tenant)
}

func (all *contests) forgetQuiet() {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.byTenant, func(_ string, byRef map[Ref]*contest) bool {
		maps.DeleteFunc(byRef, func(_ Ref, c *contest) bool { return time.Since(c.changedAt) > forgetAfter })
		return len(byRef) == 0
	})
}
