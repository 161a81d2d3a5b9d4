package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestReplicaFailoverIsUnseenByExistingTenants(t *testing.T) {
	cluster.SkipIfShort(t)
	for name, end := range map[string]func(*testing.T, replicaPair){
		"clean stop": func(t *testing.T, pair replicaPair) {
			require.NoError(t, pair.leader.Stop())
			lease, err := pair.Cluster.Client.CoordinationV1().Leases(pair.Namespace).Get(t.Context(), pair.Name, metav1.GetOptions{})
			require.NoError(t, err)
			assert.NotContains(t, *lease.Spec.HolderIdentity, pair.leader.Address, "the Lease is released")
		},
		"kill -9": func(_ *testing.T, pair replicaPair) { pair.leader.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			pair := startReplicaPair(install(t, replicaOptions))
			subscribers := pair.subscribeVia(rig.NewProxy(t, pair.leader.Address, pair.standby.Address).Address)
			a := pair.Tenant("a")
			pair.AwaitActive(a)
			pair.Admin = pair.AdminAt(pair.standby.Address)

			ended := time.Now()
			end(t, pair)
			b := pair.Tenant("b")
			pair.AwaitActive(b)
			t.Logf("a new tenant was active %s after the leader's end", time.Since(ended))

			// The old leader comes back as a standby, and forwards.
			pair.leader.Restart()
			pair.Admin = pair.AdminAt(pair.leader.Address)
			pair.Marker()
			assert.Same(t, pair.standby, pair.AwaitLeader(pair.leader, pair.standby))
			replicaAssertUndisturbed(t, subscribers, pair.Static, a, b)
			for _, write := range pair.Writes(ended) {
				assert.NotContains(t, []string{pair.Static, a}, write.Namespace, write)
			}
		})
	}
}

func TestReplicaPausedLeaderNeitherWritesNorStreamsOnWaking(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	pair.Admin = pair.AdminAt(pair.standby.Address)
	subscribers := pair.subscribeVia(pair.standby.Address)
	direct := replicaObserver(t, pair.Install, pair.leader.Address, pair.TokenFile(pair.ComponentAccount("router")))

	// All this waits in the frozen leader's watches: a tenant to provision, and
	// a change to send.
	pair.leader.Pause()
	b := pair.Tenant("b")
	pair.SetLabel(pair.Static, "team", "blue")
	pair.AwaitActive(b)
	replicaAssertUndisturbed(t, subscribers, b)
	pair.Unlabel(b)
	pair.AwaitRemoved(b)
	pair.AwaitEvent(b, "Removed")

	woken := time.Now()
	pair.leader.Resume()
	code, err := pair.leader.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, code)
	assert.Contains(t, pair.leader.Log(), "no longer the leader")

	response, err := direct.Recv()
	assert.Equal(t, codes.Unavailable, status.Code(err), "it sent %v", response)
	assert.Empty(t, pair.Writes(woken))
	assert.Same(t, pair.standby, pair.AwaitLeader(pair.standby))
}

func TestReplicaLeaderCutOffFromTheAPIServerLetsItsSubscribersGo(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, replicaOptions)
	config, err := in.Cluster.ConfigFor(t.Context(), in.Account)
	require.NoError(t, err)
	link := rig.NewProxy(t, strings.Trim(strings.TrimPrefix(config.Host, "https://"), "/"))
	config.Host = "https://" + link.Address
	leader := in.NewRegistry()
	leader.Kubeconfig, err = in.Cluster.WriteKubeconfig(config)
	require.NoError(t, err)
	leader.Start()
	pair := replicaPair{Install: in, leader: in.AwaitLeader(leader), standby: in.Serve()}
	subscribers := pair.subscribeVia(rig.NewProxy(t, leader.Address, pair.standby.Address).Address)
	in.Admin = in.AdminAt(pair.standby.Address)

	link.Stall()

	in.Marker()
	code, err := leader.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, code)
	assert.Contains(t, leader.Log(), "another replica says that it has taken the Lease")
	replicaAssertUndisturbed(t, subscribers, in.Static)
}

func TestReplicaOutageAdmitsNobodyAndEndsNoStream(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(dedicated(t, cluster.Options{NoControllers: true}).Install(t, replicaOptions))
	subscribers := pair.subscribeVia(pair.leader.Address, pair.standby.Address)
	before := pair.AwaitSubscribers(3)
	operator, router := pair.TokenFile(pair.AdminAccount("operator")), pair.TokenFile(pair.ComponentAccount("router"))

	require.NoError(t, pair.Cluster.KillAPIServer())
	for _, replica := range []*rig.Registry{pair.leader, pair.standby} {
		// Nobody is calling, so it is an open stream that it tried to check again.
		replica.AwaitLog("cannot verify callers at the API server")
		replica.AwaitLog("cannot take part in the election")
	}
	pair.Await("the leader to be fenced", func() error {
		if pair.leader.Metric("nsregistry_leader") != 0 {
			return errors.New("it still acts")
		}
		return nil
	})
	for _, replica := range []*rig.Registry{pair.leader, pair.standby} {
		ready, err := replica.Get("/readyz")
		assert.NoError(t, err, "it must stay in the Service")
		assert.Contains(t, ready, "the Lease")

		_, adminErr := nsregistryv1.NewAdminServiceClient(pair.Dial(replica.Address, operator)).GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
		_, streamErr := replicaStream(t, pair.Install, replica.Address, router, "router").Recv()
		for _, err := range []error{adminErr, streamErr} {
			assert.Equal(t, codes.Unavailable, status.Code(err))
			assert.ErrorContains(t, err, "cannot verify the caller")
		}
	}

	require.NoError(t, pair.Cluster.StartAPIServer(t.Context()))
	pair.Marker()
	for i, after := range pair.AwaitSubscribers(3) {
		assert.Equal(t, before[i].GetConnectedAt().AsTime(), after.GetConnectedAt().AsTime(), after.GetComponent())
	}
	replicaAssertUndisturbed(t, subscribers, pair.Static)
}

func TestReplicaStandbyKeepsItsCachesWarmAndWritesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, replicaOptions)
	leader := in.AwaitLeader(in.Serve())
	proxy := in.NewKubeProxy()
	var writes, bindingLists atomic.Int32
	proxy.Hold(func(r *http.Request) bool {
		query := r.URL.Query()
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "reviews") {
			writes.Add(1)
		} else if strings.HasSuffix(r.URL.Path, "/v1/rolebindings") && !query.Has("watch") {
			bindingLists.Add(1)
		}
		return false
	})
	// The standby hears of no change to a Namespace until it leads.
	stalled := proxy.Hold(func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces" && r.URL.Query().Has("watch") })
	standby := in.NewRegistry()
	standby.Kubeconfig = proxy.Kubeconfig
	standby.Start()
	standby.AwaitReady()
	pair := replicaPair{Install: in, leader: leader, standby: standby}
	subscribers := pair.subscribeVia(standby.Address)
	in.Address, in.Admin = standby.Address, in.AdminAt(standby.Address)
	unheardOf := in.Marker()
	require.Zero(t, writes.Load())
	listed := bindingLists.Load()
	require.Positive(t, listed)

	require.NoError(t, leader.Stop())

	in.AwaitLeader(standby)
	assert.Contains(t, in.Subscribe("router").Namespaces(), unheardOf, "the first set that a component gets is whole")
	stalled.Release()
	in.Marker()
	replicaAssertUndisturbed(t, subscribers, unheardOf)
	assert.Equal(t, listed, bindingLists.Load())
}

func TestReplicaHandoverFailsNoCallAtTheStandby(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	admin := pair.AdminAt(pair.standby.Address)
	var stopped atomic.Bool
	var callers errgroup.Group
	for range 2 {
		callers.Go(func() (err error) {
			for err == nil && !stopped.Load() {
				_, err = admin.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
			}
			return err
		})
	}

	require.NoError(t, pair.leader.Stop())
	pair.AwaitLeader(pair.standby).AwaitReady()

	stopped.Store(true)
	assert.NoError(t, callers.Wait())
}
