package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPromiseAccessOutlivesUse(t *testing.T) {
	in, _, subscribers := running(t, rig.Options{})
	a := in.NameOf("a")
	var sawNoBinding atomic.Bool
	for _, s := range subscribers.All() {
		s.On(rig.Match{Name: a}, func(ctx context.Context, _ rig.Call) error {
			_, err := in.Cluster.Client.RbacV1().RoleBindings(a).Get(ctx, in.RoleName(s.Config.Component), metav1.GetOptions{})
			if err != nil {
				sawNoBinding.Store(true)
			}
			return err
		})
	}
	in.Tenant("a")
	in.AwaitActive(a)
	unblockRouter := subscribers.Router.Block(rig.Match{Op: rig.Remove, Name: a})
	unblockExecutor := subscribers.Executor.Block(rig.Match{Op: rig.Remove, Name: a})

	in.Unlabel(a)
	subscribers.Router.AwaitCalls(rig.Match{Op: rig.Remove, Name: a}, 1)
	outlastRemoval(in)
	require.Equal(t, []rig.Op{rig.Add}, subscribers.Executor.Ops(a), "the last stage lets go first")
	require.Equal(t, "Removing", in.Condition(a).Reason)

	unblockRouter()
	subscribers.Buildermgr.AwaitDropped(a)
	outlastRemoval(in)
	record := in.Record(a)
	require.Equal(t, rig.Deregistering, record.GetPhase())
	require.Contains(t, record.GetReason(), "executor")
	require.Equal(t, accessObjects(in, a), in.Objects(a))

	unblockExecutor()
	in.AwaitRemoved(a)
	in.AwaitEvent(a, "Removed")
	requireOps(t, subscribers, a, rig.Add, rig.Remove)
	require.False(t, sawNoBinding.Load())
}

func TestRemovalWaitsOutTheGraceAndTheRevokeDelay(t *testing.T) {
	cluster.SkipIfShort(t)
	const grace, delay = 2 * time.Second, 3 * time.Second
	in, _, subscribers := running(t, rig.Options{Values: fmt.Sprintf("removal: {grace: %s, revokeDelay: %s}", grace, delay)})
	a := in.Marker()

	unlabelled := time.Now()
	in.Unlabel(a)
	in.AwaitRemoved(a)

	// These are lower bounds, so a slow machine cannot break them.
	remove := rig.Match{Op: rig.Remove, Name: a}
	require.GreaterOrEqual(t, subscribers.Router.Calls(remove)[0].Time.Sub(unlabelled), grace)
	letGo := subscribers.Executor.Calls(remove)[0].Time
	deletes := slices.DeleteFunc(in.Writes(unlabelled), func(r cluster.Request) bool { return r.Verb != "delete" })
	require.Len(t, deletes, len(accessObjects(in, a)))
	for _, request := range deletes {
		require.GreaterOrEqual(t, request.Time.Sub(letGo), delay, request)
	}
}

func TestAFailedRemoveIsRetried(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Marker()
	heal := subscribers.Router.Fail(rig.Match{Op: rig.Remove, Name: a}, "still draining")

	in.Unlabel(a)
	subscribers.Router.AwaitCalls(rig.Match{Op: rig.Remove, Name: a}, 3)
	subscribers.Executor.AwaitDropped(a)
	require.Equal(t, "still draining", in.Record(a).GetLastError())
	require.Equal(t, accessObjects(in, a), in.Objects(a))

	heal()
	in.AwaitRemoved(a)
	require.False(t, subscribers.Router.Client.Has(a))
}

func TestAccessIsRevokedAfterTheTimeoutFromThoseWhoNeverLetGo(t *testing.T) {
	cluster.SkipIfShort(t)
	const timeout = 3 * time.Second
	for name, hang := range map[string]func(*rig.Install, rig.Subscribers){
		"a handler that never returns": func(_ *rig.Install, s rig.Subscribers) { s.Router.Block(rig.Match{Op: rig.Remove}) },
		"an instance that disconnected": func(in *rig.Install, _ rig.Subscribers) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stream, err := nsregistryv1.NewRegistryServiceClient(in.Dial(in.Address, "")).Subscribe(ctx)
			require.NoError(t, err)
			require.NoError(t, stream.Send(helloFrom("router", "crashes")))
			readUntilSynced(t, stream)
		},
		"a component with no instance": func(_ *rig.Install, s rig.Subscribers) { s.Router.Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			in, _, subscribers := running(t, rig.Options{Values: fmt.Sprintf("removal: {timeout: %s}", timeout)})
			a := in.Marker()
			hang(in, subscribers)

			unlabelled := time.Now()
			in.Unlabel(a)
			in.AwaitRemoved(a)

			subscribers.Executor.AwaitDropped(a)
			for _, request := range in.Writes(unlabelled) {
				if request.Verb == "delete" {
					require.GreaterOrEqual(t, request.Time.Sub(unlabelled), timeout, request)
				}
			}
		})
	}
}
