package leader

import (
	"context"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// timings bound a failover. client-go stretches poll by up to 2.2, so a standby
// takes a released Lease within 0.9s, and a dead leader's within 9.8s.
type timings struct {
	// lease is how long a standby waits after the last renewal that it saw.
	lease time.Duration
	// fence is how long after a renewal began the leader may act. The rest of
	// the lease is for writes under way, and for clocks that run at different rates.
	fence time.Duration
	// poll is how often the elector acts, and renew the least time between two renewals.
	poll, renew time.Duration
	// request bounds one request, and release all that giving up the Lease takes.
	request, release time.Duration
	// headStart is how long after an outage the leader has to renew first.
	headStart time.Duration
}

var defaultTimings = timings{
	lease:     8 * time.Second,
	fence:     6 * time.Second,
	renew:     time.Second,
	poll:      400 * time.Millisecond,
	request:   5 * time.Second,
	release:   1500 * time.Millisecond,
	headStart: 4 * time.Second,
}

// campaign competes for the Lease and then keeps it, until ctx ends. What
// client-go's elector concludes is ignored: the lease tells the Election what
// it reads and writes.
func (l *lease) campaign(ctx context.Context) {
	// The elector gives up when renewals fail, which in an outage deposes nobody.
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock:          l,
			LeaseDuration: l.timings.lease,
			RenewDeadline: l.timings.fence,
			RetryPeriod:   l.timings.poll,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(context.Context) {},
				OnStoppedLeading: func() {},
			},
		})
	}
}

// release frees the Lease if it is ours, so that a standby need not wait it
// out. The elector's own release would also run whenever renewals fail.
func (l *lease) release(ctx context.Context) {
	if !l.mayHold {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, l.timings.release)
	defer cancel()
	// A renewal that was cancelled on its way may still land in between.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.LeaseLock.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		return l.LeaseLock.Update(ctx, resourcelock.LeaderElectionRecord{
			LeaderTransitions:    record.LeaderTransitions,
			LeaseDurationSeconds: 1,
			AcquireTime:          record.AcquireTime,
			RenewTime:            metav1.Now(),
		})
	})
	if err != nil && !apierrors.IsNotFound(err) {
		l.log.Warn("cannot release the Lease; a standby will wait for it to expire", zap.Error(err))
	}
}
