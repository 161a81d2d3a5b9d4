package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

const logEvery = 30 * time.Second

// lease is the lock under client-go's elector. It reports each read and write
// to the Election, and refuses the writes that would be unsafe or needless.
type lease struct {
	*resourcelock.LeaseLock

	election *Election
	timings  timings
	log      *zap.Logger
	logging  rate.Sometimes

	// Only the elector's goroutine uses these.
	mayHold     bool      // a write was sent, whatever came of it
	lastSeen    time.Time // of the last read that found a Lease
	lastWritten time.Time // when the last successful write began
	failed      bool      // a request failed, and no read has succeeded since
	recovered   time.Time // of the read that ended the last failure
	lastRecord  string

	mu                sync.Mutex
	readErr, writeErr error
	joined            bool // it has led, or seen a leader
}

func newLease(config Config, election *Election, timings timings) *lease {
	return &lease{
		LeaseLock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name},
			Labels:     config.Labels,
			Client:     config.Leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: string(election.self)},
		},
		election: election,
		timings:  timings,
		log:      config.Log,
		logging:  rate.Sometimes{Interval: logEvery},
	}
}

// Get implements resourcelock.Interface.
func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timings.request)
	defer cancel()
	record, raw, err := l.LeaseLock.Get(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		l.report(&l.readErr, "get", err)
		return nil, nil, err
	}
	l.report(&l.readErr, "get", nil)
	if l.failed {
		l.failed, l.recovered = false, time.Now()
	}
	if err != nil {
		return nil, nil, err
	}

	// The elector times the Lease from when these bytes last changed, and they
	// show whole seconds only.
	raw = record.RenewTime.AppendFormat(raw, time.RFC3339Nano)
	if record.HolderIdentity != "" && string(raw) != l.lastRecord {
		l.join()
	}
	l.lastSeen, l.lastRecord = time.Now(), string(raw)
	l.election.observed(Identity(record.HolderIdentity))
	return record, raw, nil
}

// Create implements resourcelock.Interface. Once a Lease in use has been
// deleted, only its holder may put it back, and only while that is still safe.
func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	switch term := l.election.Term(); {
	case term.Ours && !l.election.Leading():
		l.election.end(fmt.Errorf("%w: the Lease was deleted, and another replica may have led since", ErrDeposed))
	case !term.Ours && term.Leader != "" && time.Since(l.lastSeen) < l.timings.lease:
		return errors.New("the Lease was deleted, but its holder may still be at work")
	}
	return l.write(ctx, "create", func(ctx context.Context) error { return l.LeaseLock.Create(ctx, record) })
}

// Update implements resourcelock.Interface.
func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	// The elector has one period, and a leader need not write as often as a standby reads.
	if time.Since(l.lastWritten) < l.timings.renew {
		return nil
	}
	// Any outage longer than the Lease makes it look abandoned.
	if term := l.election.Term(); !term.Ours && term.Leader != "" && time.Since(l.recovered) < l.timings.headStart {
		return errors.New("leaving the leader time to renew after a failure of the API server")
	}
	return l.write(ctx, "update", func(ctx context.Context) error { return l.LeaseLock.Update(ctx, record) })
}

func (l *lease) write(ctx context.Context, verb string, request func(context.Context) error) error {
	// A deposed leader's state is stale, so it must not win the Lease back.
	if err := l.election.life.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, l.timings.request)
	defer cancel()
	l.mayHold = true
	began := time.Now()
	err := request(ctx)
	switch {
	case err == nil:
		l.lastWritten = began
		l.election.renewed(began.Add(l.timings.fence))
		l.join()
	case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err):
		l.report(&l.writeErr, verb, err)
	}
	return err
}

// join notes that some replica has written the Lease.
func (l *lease) join() {
	l.report(&l.writeErr, "", nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joined = true
}

// report stores the outcome of a request in readErr or writeErr.
func (l *lease) report(slot *error, verb string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	if err != nil {
		l.failed = true
		needed := kube.Permission{Verb: verb, Group: coordinationv1.GroupName, Resource: "leases"}
		err = fmt.Errorf("cannot %s the Lease %s at the API server: %w", verb, l.Describe(), kube.Explain(err, needed))
		l.logging.Do(func() { l.log.Error("cannot take part in the election; retrying", zap.Error(err)) })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	*slot = err
}

func (l *lease) problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.readErr, l.writeErr)
}

func (l *lease) ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	problem := cmp.Or(l.readErr, l.writeErr)
	switch {
	case l.joined && !apierrors.IsForbidden(problem):
		return nil
	case problem != nil:
		return problem
	default:
		return fmt.Errorf("waiting for the API server to answer about the Lease %s", l.Describe())
	}
}
