// Package leader decides which replica does the work, and stops a replica that
// may have been replaced from acting. It is one of the service's own parts, not
// an API for other programs.
//
// A replica goes through these states, and leads at most once:
//
//	standby ─► leading ⇄ fenced ─► ended
//
// A leader is fenced while its last renewal is too old to prove that it still
// leads. It keeps its streams then, since an outage of the API server replaces
// nobody, and ends only when it is stopped or learns of a successor.
//
// The Lease has client-go's format, but its elector cannot do this job. It does
// not tell when a renewal began, so a leader that was paused would act on waking.
// It steps down in an outage, lets a standby take over after one, and only logs
// its errors.
package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// ErrDeposed is why an Election ends when the Lease has passed to another replica.
var ErrDeposed = errors.New("no longer the leader")

// Timings bound a failover.
type Timings struct {
	// LeaseDuration is how long a standby waits after the last renewal that it saw.
	LeaseDuration time.Duration
	// RenewDeadline is how long the leader may act after a renewal began. The rest
	// of the Lease allows for writes under way, and for clocks that run unevenly.
	RenewDeadline time.Duration
	// RetryPeriod is the time between renewals.
	RetryPeriod time.Duration
}

// Config says which Lease to compete for.
type Config struct {
	Timings
	Leases coordinationv1.LeaseInterface
	Lease  metav1.ObjectMeta
	// Address is the host and port at which other replicas reach this one.
	Address string
	// Vacated is called on a standby before it takes over, as soon as the leader
	// that it followed can no longer act. It must not block.
	Vacated func()
	// Stuck returns why this replica cannot work, or nil. It must not block. A stuck
	// replica leaves the Lease alone, so that another can take over.
	Stuck func() error
	Log   *zap.Logger
}

// Term is a period with one leader, or with none.
type Term struct {
	// Context ends when the term does.
	Context context.Context
	// Leader is empty if none is known.
	Leader Identity
	// Ours is true if this replica leads.
	Ours bool
	// Predecessor is the leader whose Lease this replica took unreleased, if any.
	Predecessor Identity
}

// Election is one replica's part in choosing a leader.
type Election struct {
	self      Identity
	candidate *candidate // nil if unopposed
	log       *zap.Logger
	fence     *fence
	won       chan struct{}
	// joined is true once this replica has led or seen a leader.
	joined  atomic.Bool
	problem atomic.Pointer[error]

	// life is the parent of every term.
	life    context.Context
	endLife context.CancelCauseFunc

	mu      sync.Mutex
	term    Term
	endTerm context.CancelFunc
}

// New returns an Election for a Lease. Nothing happens until Run.
func New(config Config) *Election {
	e := newElection(newIdentity(config.Address), config.Log)
	e.candidate = &candidate{Config: config, election: e, logging: rate.Sometimes{Interval: 30 * time.Second}}
	return e
}

// Unopposed returns an Election that this replica has won, for running without a Lease.
func Unopposed() *Election {
	e := newElection("", zap.NewNop())
	e.renewed(time.Now().AddDate(100, 0, 0))
	return e
}

func newElection(self Identity, log *zap.Logger) *Election {
	e := &Election{self: self, log: log, fence: newFence(), won: make(chan struct{})}
	e.problem.Store(new(error))
	e.life, e.endLife = context.WithCancelCause(context.Background())
	e.term.Context, e.endTerm = context.WithCancel(e.life)
	return e
}

// Run calls work once this replica leads. When ctx ends or the replica is
// deposed, it closes the fence, ends the term, waits for work to return, and
// only then releases the Lease. Its error is nil or wraps ErrDeposed.
func (e *Election) Run(ctx context.Context, work func(context.Context)) error {
	defer context.AfterFunc(ctx, func() { e.end(context.Canceled) })()

	var campaign sync.WaitGroup
	if e.candidate != nil {
		campaign.Go(func() { e.candidate.run(e.life) })
	}
	select {
	case <-e.won:
		work(e.life)
	case <-e.life.Done():
	}
	e.end(context.Canceled)
	campaign.Wait()

	if cause := context.Cause(e.life); errors.Is(cause, ErrDeposed) {
		return cause
	}
	if e.candidate != nil {
		e.candidate.release(context.WithoutCancel(ctx))
	}
	return nil
}

// Context ends when the Election does, just after the fence has closed for good.
func (e *Election) Context() context.Context { return e.life }

// Term returns the current term. Once the Election has ended, that term has too.
func (e *Election) Term() Term {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.term
}

// Leading reports whether this replica may act as the leader right now.
func (e *Election) Leading() bool { return e.fence.isOpen() }

// AwaitLeading returns nil as soon as Leading is true, or an error once ctx or
// the Election has ended.
func (e *Election) AwaitLeading(ctx context.Context) error { return e.fence.wait(ctx) }

// Superseded is a successor's notice to a leader that cannot reach the API
// server. It counts only if it names this replica, and this replica is fenced.
func (e *Election) Superseded(old Identity) {
	if old == e.self && e.Term().Ours && !e.Leading() {
		e.end(fmt.Errorf("%w: another replica says that it has taken the Lease", ErrDeposed))
	}
}

// Ready returns nil once this replica has led or seen a leader, unless it is
// refused the Lease. An outage does not count: it would take every replica out
// of the Service at once.
func (e *Election) Ready() error {
	if e.joined.Load() && !apierrors.IsForbidden(e.Problem()) {
		return nil
	}
	return cmp.Or(e.Problem(), errors.New("waiting for the API server to answer about the Lease"))
}

// Problem returns why the Lease cannot be read or written, or nil.
func (e *Election) Problem() error { return *e.problem.Load() }

// observed notes who holds the Lease; empty means nobody.
func (e *Election) observed(holder Identity) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case holder == e.self || holder == e.term.Leader:
	case e.term.Ours:
		e.end(fmt.Errorf("%w: the Lease's holder is now %q", ErrDeposed, holder))
	case holder == "":
		e.log.Info("the leader has stepped down")
		e.begin(Term{})
	default:
		e.log.Info("following the leader", zap.String("leader", string(holder)))
		e.begin(Term{Leader: holder})
	}
}

// renewed notes that no other replica can lead before the given time.
func (e *Election) renewed(until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	wasFenced := !e.fence.isOpen()
	e.fence.openUntil(until)
	switch {
	case !e.term.Ours:
		e.log.Info("became the leader", zap.String("leader", string(e.self)))
		e.begin(Term{Leader: e.self, Ours: true, Predecessor: e.term.Leader})
		close(e.won)
	case wasFenced:
		e.log.Warn("renewed the Lease late; writes and events were paused until now")
	}
}

// begin replaces the term. The caller holds e.mu.
func (e *Election) begin(term Term) {
	e.joined.Store(true)
	e.endTerm()
	term.Context, e.endTerm = context.WithCancel(e.life)
	e.term = term
}

// end closes the fence first, so that the streams which end next cause no write.
func (e *Election) end(cause error) {
	e.fence.close()
	e.endLife(cause)
}
