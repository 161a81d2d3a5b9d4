package fission

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// That a FissionTenant was sent shows nothing. Each controller lists its kind in
// the tenant once it has taken it on, so those lists are what the ack waits for.

// stalledAfter counts from the component's last progress in any tenant, since it
// takes them on one by one.
const stalledAfter = 20 * time.Second

func (a *adapter) awaitListed(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go a.giveUp(ctx, cancel)

	var failure error
	err := a.tenants.await(ctx, name, func(t *tenant) bool {
		all := len(t.listed) > 0
		for _, resource := range a.tenants.watched {
			err, listed := t.listed[resource]
			if failure = err; failure != nil {
				return true
			}
			all = all && listed
		}
		return all
	})
	switch {
	case errors.Is(err, errStandby):
		return nil
	case err != nil:
		return fmt.Errorf("%s has not listed in %s: %w", a.component, name, err)
	}
	return failure
}

var (
	errStandby = errors.New("the component waits for its Lease")
	errStalled = fmt.Errorf("it has taken on no tenant for %s; see its log, and check that it is Fission 1.27 with %s=cluster", stalledAfter, envTenancyMode)
)

// giveUp ends a wait for lists that are not going to come.
func (a *adapter) giveUp(ctx context.Context, cancel context.CancelCauseFunc) {
	for wait := stalledAfter; wait > 0; wait = stalledAfter - a.tenants.sinceProgress() {
		select {
		case <-time.After(wait):
		case <-a.lease.standby():
			cancel(errStandby)
			return
		case <-ctx.Done():
			return
		}
	}
	cancel(errStalled)
}

// noteWatch counts a controller as running from its first attempt to watch.
func (a *adapter) noteWatch(c proxy.Collection) {
	a.tenants.mu.Lock()
	defer a.tenants.mu.Unlock()
	if a.reconciles(c) && !slices.Contains(a.tenants.watched, c.Resource.Resource) {
		a.tenants.watched = append(a.tenants.watched, c.Resource.Resource)
	}
}

func (a *adapter) reconciles(c proxy.Collection) bool {
	return c.Resource.Group == group && slices.Contains(reconciled[a.component], c.Resource.Resource)
}

// noteList takes the outcome of a list that began at a version of its tenant.
func (a *adapter) noteList(c proxy.Collection, version uint64, response *http.Response, err error) {
	if c.Resource.Group != group || (err == nil && response.StatusCode == http.StatusTooManyRequests) {
		return // client-go repeats the latter.
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the API server answered %s", response.Status)
	}
	if err != nil {
		err = fmt.Errorf("%s cannot list %s in %s: %w", a.component, c.Resource.GroupResource(), c.Namespace, err)
	}
	first := a.tenants.noteListed(c.Namespace, version, c.Resource.Resource, err)
	// A controller does not repeat this list, and would never see the tenant's objects.
	if first && err != nil && a.reconciles(c) {
		a.proxy.Recheck(c.Namespace)
	}
}

// noteListed reports whether this was the first list of the resource since the
// tenant's latest announcement.
func (ts *tenants) noteListed(name string, version uint64, resource string, err error) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byName[name]
	if t == nil || !t.announced || t.version != version {
		return false
	}
	if _, again := t.listed[resource]; again {
		return false
	}
	if t.listed == nil {
		t.listed = map[string]error{}
	}
	t.listed[resource], ts.progress = err, time.Now()
	t.notify()
	return true
}

func (ts *tenants) sinceProgress() time.Duration {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return time.Since(ts.progress)
}
