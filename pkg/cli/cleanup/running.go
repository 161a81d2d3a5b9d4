package cleanup

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	leasePollInterval = 250 * time.Millisecond
	// maxLeaseWait is above the duration of any Lease that a registry writes.
	maxLeaseWait = 30 * time.Second
)

// errRunning means that a registry of the install is at work. It would make
// everything again, and its tenants would lose their access in between.
var errRunning = errors.New("the registry is still running")

// checkStopped returns an error that wraps errRunning if a Lease among the items is being renewed.
func (c *Cleaner) checkStopped(ctx context.Context, items []Item) error {
	for _, item := range items {
		if item.Kind != KindLease {
			continue
		}
		switch renewed, err := c.isRenewed(ctx, item); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("cannot read the %s: %w", item, err)
		case renewed:
			return fmt.Errorf("%w: it renews the %s", errRunning, item)
		}
	}
	return nil
}

// isRenewed watches a held Lease for its whole duration, as a standby does. The
// time written in it is by another machine's clock, so it proves nothing.
func (c *Cleaner) isRenewed(ctx context.Context, item Item) (bool, error) {
	client := c.client.CoordinationV1().Leases(item.Namespace)
	first, err := client.Get(ctx, item.Name, metav1.GetOptions{})
	if err != nil || !isHeld(first) {
		return false, err
	}
	expiry := time.Now().Add(min(time.Duration(*first.Spec.LeaseDurationSeconds)*time.Second, maxLeaseWait))
	for time.Now().Before(expiry) {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(leasePollInterval):
		}
		latest, err := client.Get(ctx, item.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if isHeld(latest) && !latest.Spec.RenewTime.Equal(first.Spec.RenewTime) {
			return true, nil
		}
	}
	return false, nil
}

func isHeld(lease *coordinationv1.Lease) bool {
	spec := lease.Spec
	return spec.HolderIdentity != nil && *spec.HolderIdentity != "" && spec.LeaseDurationSeconds != nil
}
