package leader

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// releaseTimeout bounds how long an unreachable API server delays a stop.
const releaseTimeout = 1500 * time.Millisecond

// candidate reads and writes the Lease for an Election, from one goroutine.
type candidate struct {
	Config
	election *Election
	logging  rate.Sometimes

	// last is the Lease as last read or written.
	last *coordinationv1.Lease
	// expires is when another holder's claim runs out, by our own clock.
	expires time.Time
	// failed is true from a request that met an outage until the next read.
	failed bool
	// vacated is true once Vacated has been called for the current claim.
	vacated bool
}

// run competes for the Lease and then keeps it, until ctx ends.
func (c *candidate) run(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, c.RenewDeadline-c.RetryPeriod)
		err := c.acquireOrRenew(attempt)
		cancel()
		c.report(ctx, err)

		// A standby looks more often than a leader writes, for a quick handover.
		pause := c.RetryPeriod / 3
		if err == nil && c.election.Term().Ours {
			pause = c.RetryPeriod - time.Since(began)
		} else if left := time.Until(c.expires); left > 0 {
			pause = min(pause, left)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (c *candidate) acquireOrRenew(ctx context.Context) error {
	if err := c.Stuck(); err != nil {
		return err
	}
	if c.election.Leading() && c.write(ctx, c.last) == nil {
		return nil
	}
	lease, err := c.Leases.Get(ctx, c.Lease.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		c.observe(lease)
	case !apierrors.IsNotFound(err):
		return c.explain("get", err)
	case c.election.Term().Ours && !c.election.Leading():
		c.election.end(fmt.Errorf("%w: the Lease was deleted, and another replica may have led since", ErrDeposed))
	default:
		lease = &coordinationv1.Lease{ObjectMeta: c.Lease}
	}
	// A deposed leader's state is stale, so it must not win the Lease back.
	if err := c.election.life.Err(); err != nil {
		return err
	}
	if c.mustWait(holderOf(lease)) {
		return nil
	}
	return c.write(ctx, lease)
}

func (c *candidate) observe(lease *coordinationv1.Lease) {
	holder := holderOf(lease)
	if c.last == nil || holder != holderOf(c.last) || !lease.Spec.RenewTime.Equal(c.last.Spec.RenewTime) {
		c.expires, c.vacated = time.Now().Add(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second), false
	}
	c.last = lease
	c.election.observed(holder)
}

// mustWait reports whether another replica may still hold the Lease, even a deleted one.
func (c *candidate) mustWait(holder Identity) bool {
	term, left := c.election.Term(), time.Until(c.expires)
	if term.Ours || holder == c.election.self {
		return false
	}
	if term.Leader == "" {
		left = 0
	} else if c.failed && left < c.LeaseDuration/2 {
		// An outage makes any Lease look abandoned, so its holder gets time to renew first.
		left = c.LeaseDuration / 2
		c.expires = time.Now().Add(left)
	}
	c.failed = false
	if !c.vacated && c.election.joined.Load() && left <= c.LeaseDuration-c.RenewDeadline {
		c.vacated = true
		c.Vacated()
	}
	return left > 0
}

// write claims the Lease, if it is still as given. One with no version is created.
func (c *candidate) write(ctx context.Context, lease *coordinationv1.Lease) (err error) {
	began := time.Now()
	lease = lease.DeepCopy()
	for key, value := range c.Lease.Annotations {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value)
	}
	spec := &lease.Spec
	spec.RenewTime, spec.LeaseDurationSeconds = &metav1.MicroTime{Time: began}, new(int32(c.LeaseDuration.Seconds()))
	if holderOf(lease) != c.election.self {
		spec.HolderIdentity, spec.AcquireTime = new(string(c.election.self)), spec.RenewTime
		spec.LeaseTransitions = new(ptr.Deref(spec.LeaseTransitions, -1) + 1)
	}
	verb := "update"
	if lease.ResourceVersion == "" {
		verb = "create"
		lease, err = c.Leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = c.Leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return c.explain(verb, err)
	}
	c.last = lease
	c.election.renewed(began.Add(c.RenewDeadline))
	return nil
}

// release frees the Lease if it is ours, so that a standby need not wait it out.
func (c *candidate) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	// A renewal that was cancelled on its way may still land in between.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := c.Leases.Get(ctx, c.Lease.Name, metav1.GetOptions{})
		if err == nil && holderOf(lease) == c.election.self {
			lease.Spec.HolderIdentity = new("")
			_, err = c.Leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) && c.election.Term().Ours {
		c.Log.Warn("cannot release the Lease; a standby will wait for it to expire", zap.Error(err))
	}
}

func holderOf(lease *coordinationv1.Lease) Identity {
	return Identity(ptr.Deref(lease.Spec.HolderIdentity, ""))
}

func (c *candidate) explain(verb string, err error) error {
	needed := kube.Permission{Verb: verb, Group: coordinationv1.GroupName, Resource: "leases"}
	return fmt.Errorf("cannot %s the Lease %s/%s at the API server: %w", verb, c.Lease.Namespace, c.Lease.Name, kube.Explain(err, needed))
}

func (c *candidate) report(ctx context.Context, err error) {
	// Losing a race for the Lease is no failure.
	if ctx.Err() != nil || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return
	}
	if err != nil {
		c.failed = c.failed || !apierrors.IsForbidden(err)
		c.logging.Do(func() { c.Log.Error("cannot take part in the election; retrying", zap.Error(err)) })
	}
	c.election.problem.Store(&err)
}
