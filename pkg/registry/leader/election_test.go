package leader

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

var (
	shared *cluster.Cluster
	// The cluster starts on first use, so that the tests without one are quick.
	startShared = sync.OnceValue(func() (err error) {
		shared, err = cluster.Start(context.Background(), cluster.Options{NoControllers: true, NoAudit: true})
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if shared != nil {
		shared.Stop()
	}
}

// install is a release of the chart, in a namespace of the same name.
type install struct {
	name    string
	timings Timings
}

func newInstall(t *testing.T, name string) *install {
	t.Helper()
	cluster.SkipIfShort(t)
	t.Parallel()
	require.NoError(t, startShared())
	chart := cluster.Chart{Release: name, Namespace: name, Values: []string{"admissionPolicy: {enabled: false}", "fissionNamespace: " + name}}
	_, err := shared.Install(t.Context(), chart)
	require.NoError(t, err)
	return &install{name: name, timings: Timings{LeaseDuration: 8 * time.Second, RenewDeadline: 6 * time.Second, RetryPeriod: time.Second}}
}

// neverExpire leaves no way for the Lease to pass on by itself, however slow the test.
func (i *install) neverExpire() {
	i.timings.LeaseDuration, i.timings.RenewDeadline = 2*time.Hour, time.Hour
}

func (i *install) leases() coordinationv1.LeaseInterface {
	return shared.Client.CoordinationV1().Leases(i.name)
}

func (i *install) holder(t *testing.T) Identity {
	t.Helper()
	lease, err := i.leases().Get(t.Context(), i.name, metav1.GetOptions{})
	require.NoError(t, err)
	return Identity(*lease.Spec.HolderIdentity)
}

// replica runs an Election under the registry's own account.
type replica struct {
	*Election
	stop context.CancelFunc
	// done has the result of Run.
	done chan error
	// cutOff fails its requests; answered counts the others.
	cutOff   atomic.Bool
	answered atomic.Int32
	vacated  atomic.Int32
	stuck    atomic.Bool
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func idle(ctx context.Context) { <-ctx.Done() }

func (i *install) start(t *testing.T, work func(context.Context)) *replica {
	t.Helper()
	c := &replica{done: make(chan error, 1)}
	config, err := shared.ConfigFor(t.Context(), cluster.Account{Namespace: i.name, Name: i.name})
	require.NoError(t, err)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			if c.cutOff.Load() {
				return nil, errors.New("cut off")
			}
			defer c.answered.Add(1)
			return next.RoundTrip(r)
		})
	})
	c.Election = New(Config{
		Timings: i.timings, Leases: coordinationv1.NewForConfigOrDie(config).Leases(i.name),
		Lease:   metav1.ObjectMeta{Namespace: i.name, Name: i.name, Annotations: map[string]string{"ours": "true"}},
		Address: "127.0.0.1:1", Vacated: func() { c.vacated.Add(1) }, Log: zap.NewNop(),
		Stuck: func() error {
			if c.stuck.Load() {
				return errors.New("stuck")
			}
			return nil
		},
	})
	ctx, stop := context.WithCancel(t.Context())
	c.stop = stop
	var running sync.WaitGroup
	running.Go(func() { c.done <- c.Run(ctx, work) })
	t.Cleanup(running.Wait)
	return c
}

// startPair returns a leader that does the work, and a standby that follows it.
func (i *install) startPair(t *testing.T, work func(context.Context)) (first, second *replica) {
	t.Helper()
	first = i.start(t, work)
	eventually(t, first.Leading)
	second = i.start(t, idle)
	eventually(t, func() bool { return second.Term().Leader == first.self })
	return first, second
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, cluster.Patience, 20*time.Millisecond)
}

// awaitRounds lets the replica go to the Lease a few more times.
func (c *replica) awaitRounds(t *testing.T, rounds int32) {
	t.Helper()
	before := c.answered.Load()
	eventually(t, func() bool { return c.answered.Load() >= before+rounds })
}

func TestTheLeaseIsReleasedOnlyAfterTheWorkHasReturned(t *testing.T) {
	install := newInstall(t, "handover")
	install.neverExpire()
	stopping, finish := make(chan struct{}), make(chan struct{})
	first, second := install.startPair(t, func(ctx context.Context) {
		<-ctx.Done()
		close(stopping)
		<-finish
	})
	followed := second.Term()

	first.stop()
	<-stopping
	assert.False(t, first.Leading())
	assert.Error(t, first.Term().Context.Err())
	assert.Equal(t, first.self, install.holder(t))

	close(finish)
	require.NoError(t, <-first.done)
	assert.NotEqual(t, first.self, install.holder(t))
	eventually(t, second.Leading)
	assert.Error(t, followed.Context.Err())
	assert.EqualValues(t, 1, second.vacated.Load())
	assert.Zero(t, first.vacated.Load(), "it followed nobody")
}

func TestALeaderThatIsCutOffIsFencedBeforeAnotherLeads(t *testing.T) {
	install := newInstall(t, "partition")
	first, second := install.startPair(t, idle)

	first.cutOff.Store(true)
	eventually(t, func() bool { return second.vacated.Load() > 0 })
	assert.False(t, first.Leading())
	eventually(t, second.Leading)
	assert.Equal(t, first.self, second.Term().Predecessor)

	// Even a free Lease is not for it any more: it has missed a term.
	second.stop()
	require.NoError(t, <-second.done)
	first.cutOff.Store(false)
	require.ErrorIs(t, <-first.done, ErrDeposed)
	assert.Empty(t, install.holder(t))
}

func TestAnOutageLongerThanTheLeaseDeposesNobody(t *testing.T) {
	install := newInstall(t, "outage")
	first, second := install.startPair(t, idle)
	term := first.Term()

	first.cutOff.Store(true)
	second.awaitRounds(t, 2)
	second.cutOff.Store(true)
	began := time.Now()
	eventually(t, func() bool { return time.Since(began) > install.timings.LeaseDuration })
	assert.False(t, first.Leading())
	assert.ErrorContains(t, first.Problem(), "Lease outage/outage")
	assert.NoError(t, first.Ready())
	assert.NoError(t, second.Ready())

	// The standby is back first, and finds the Lease expired.
	second.cutOff.Store(false)
	second.awaitRounds(t, 1)
	first.cutOff.Store(false)
	eventually(t, func() bool { return first.Leading() && first.Problem() == nil })
	second.awaitRounds(t, 2)
	assert.NoError(t, term.Context.Err())
	assert.Equal(t, first.self, install.holder(t))
}

func TestADeletedLeaseIsPutBackByItsHolder(t *testing.T) {
	install := newInstall(t, "deleted")
	install.neverExpire()
	first, second := install.startPair(t, idle)

	first.cutOff.Store(true)
	require.NoError(t, install.leases().Delete(t.Context(), install.name, metav1.DeleteOptions{}))
	second.awaitRounds(t, 2)
	assert.False(t, second.Term().Ours)

	first.cutOff.Store(false)
	first.awaitRounds(t, 4)
	assert.Equal(t, first.self, install.holder(t))
}

func TestALeaderEndsWhenTheLeaseNamesAnother(t *testing.T) {
	install := newInstall(t, "taken")
	only := install.start(t, idle)
	eventually(t, only.Leading)

	patch := `{"spec": {"holderIdentity": "someone else"}}`
	_, err := install.leases().Patch(t.Context(), install.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(t, err)

	err = <-only.done
	require.ErrorIs(t, err, ErrDeposed)
	assert.ErrorContains(t, err, `"someone else"`)
	assert.Equal(t, Identity("someone else"), install.holder(t))
}

func TestTheLeasePassesToAndFromClientGosElector(t *testing.T) {
	install := newInstall(t, "mixed")
	install.neverExpire()
	first := install.start(t, idle)
	eventually(t, first.Leading)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var theyLead atomic.Bool
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: install.name, Name: install.name},
			Client:    shared.Client.CoordinationV1(), LockConfig: resourcelock.ResourceLockConfig{Identity: "theirs"},
		},
		LeaseDuration: 2 * time.Hour, RenewDeadline: time.Hour, RetryPeriod: 200 * time.Millisecond, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { theyLead.Store(true) }, OnStoppedLeading: func() {}},
	})
	first.awaitRounds(t, 2)
	assert.False(t, theyLead.Load())
	first.stop()
	eventually(t, theyLead.Load)

	second := install.start(t, idle)
	eventually(t, func() bool { return second.Term().Leader == "theirs" })
	stop()
	eventually(t, second.Leading)
	lease, err := install.leases().Get(t.Context(), install.name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.EqualValues(t, 2, *lease.Spec.LeaseTransitions)
	assert.Equal(t, "true", lease.Annotations["ours"])
}

func TestAStuckLeaderLosesTheLease(t *testing.T) {
	install := newInstall(t, "stuck")
	first := install.start(t, idle)
	require.Eventually(t, first.Leading, cluster.Patience, 10*time.Millisecond)
	second := install.start(t, idle)

	first.stuck.Store(true)
	require.Eventually(t, second.Leading, cluster.Patience, 10*time.Millisecond)
	assert.False(t, first.Leading())

	first.stuck.Store(false)
	assert.ErrorIs(t, <-first.done, ErrDeposed)
}
