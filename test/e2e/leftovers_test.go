package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestATenantUnlabelledWhileTheRegistryIsDownIsRemoved(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a, b := in.Marker(), in.Marker()
	registry.Kill()

	in.Unlabel(a)
	registry.Start()

	in.AwaitRemoved(a)
	requireOps(t, subscribers, a, rig.Add, rig.Remove)
	requireUntouched(t, in, subscribers, b)
}

func TestALeftoverIsServedThroughTheGraceAndItsAccessIsRepaired(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: "removal: {grace: 1h}"})
	a := in.Marker()
	registry.Kill()
	in.Unlabel(a)
	require.NoError(t, in.Cluster.Client.CoreV1().ServiceAccounts(a).Delete(t.Context(), "fission-builder", metav1.DeleteOptions{}))

	registry.Restart()

	awaitReason(in, a, "grace")
	require.Contains(t, in.Subscribe("router").Namespaces(), a)
	awaitAccessObjects(in, a)

	in.Label(a)
	in.AwaitActive(a)
	requireOps(t, subscribers, a, rig.Add)
}

func TestARemovalResumesAfterARestart(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a := in.Marker()
	unblock := subscribers.Executor.Block(rig.Match{Op: rig.Remove, Name: a})
	in.Unlabel(a)
	subscribers.Executor.AwaitCalls(rig.Match{Op: rig.Remove, Name: a}, 1)

	// Starting over would take an hour, and give the tenant back to the router.
	registry.Flags = []string{"--removal-grace=1h"}
	registry.Restart()
	in.AwaitSubscribers(3)
	in.Marker()
	require.Equal(t, rig.Deregistering, in.Record(a).GetPhase())
	require.Equal(t, accessObjects(in, a), in.Objects(a))

	unblock()
	in.AwaitRemoved(a)
	requireOps(t, subscribers, a, rig.Add, rig.Remove)
}

func TestAnUnknownNameThatAClientHasIsRemovedOnlyAfterALiveCheck(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	kube := in.NewKubeProxy()
	registry := in.NewRegistry()
	registry.Kubeconfig = kube.Kubeconfig
	registry.Start()
	registry.AwaitReady()
	ghost := in.NameOf("ghost")
	hold := kube.Hold(func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces/"+ghost })

	hello := helloFrom("router", "one")
	hello.Known = []*nsregistryv1.Known{{Name: ghost, Uid: "6f1e0c1a-0000-4000-8000-000000000000", Version: "1"}}
	stream := openStream(t, in.Dial(in.Address, ""), hello)
	hold.AwaitRequest()
	next := func(until string) (events []string) {
		for !slices.Contains(events, until) {
			response, err := stream.Recv()
			require.NoError(t, err)
			for _, event := range response.GetEvents() {
				events = append(events, event.GetType().String()+" "+event.GetNamespace().GetName())
			}
		}
		return events
	}
	require.NotContains(t, next("EVENT_TYPE_ADD "+in.Tenant("marker")), "EVENT_TYPE_REMOVE "+ghost)

	hold.Release()
	next("EVENT_TYPE_REMOVE " + ghost)
}
