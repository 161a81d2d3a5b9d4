package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestASuspendedTenantKeepsItsObjectsAndIsServedAgain(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a := in.Marker()

	in.SetLabel(a, config.LabelSuspended, "true")
	require.Equal(t, nsregistryv1.ReasonCode_REASON_CODE_SUSPENDED, in.AwaitPhase(a, rig.Suspended).GetReasonCode())
	in.AwaitCondition(a, "Suspended")
	require.Equal(t, 1.0, registry.Metric("nsregistry_namespaces", `phase="suspended"`))
	requireOps(t, subscribers, a, rig.Add, rig.Remove)

	registry.Restart()
	in.AwaitPhase(a, rig.Suspended)
	require.Equal(t, accessObjects(in, a), in.Objects(a))

	in.SetLabel(a, config.LabelSuspended, "")
	in.AwaitActive(a)
	requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add)
}

func TestAnInstanceThatSweepsIsToldOfASuspendedTenantThatItNeverHad(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	a := in.Marker()
	in.SetLabel(a, config.LabelSuspended, "true")
	in.AwaitPhase(a, rig.Suspended)

	hello := helloFrom("executor", "sweeps")
	hello.Hello.Capabilities = []nsregistryv1.Capability{nsregistryv1.Capability_CAPABILITY_SWEEP, 99}
	stream := openStream(t, in.Dial(in.Address, ""), hello)
	response, err := stream.Recv()
	require.NoError(t, err)
	require.Len(t, response.GetCapabilities(), 3)
	require.Len(t, response.GetEvents(), 2, "the static tenant comes first")
	remove := response.GetEvents()[1]
	require.Equal(t, nsregistryv1.EventType_EVENT_TYPE_REMOVE, remove.GetType())
	require.Equal(t, []string{a}, remove.GetNamespace().GetAccessNamespaces())
}

func TestASuspensionThatTimesOutKeepsAccessAndSaysSo(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {timeout: 1s}"})
	tenant := in.Tenant("a")
	in.AwaitActive(tenant)
	objects := in.Objects(tenant)
	subscribers.Router.Block(rig.Match{Op: rig.Remove})

	in.SetLabel(tenant, config.LabelSuspended, "true")
	in.AwaitPhase(tenant, rig.Suspended)
	in.AwaitEvent(tenant, "RemovalTimedOut")

	events, err := in.Cluster.Client.CoreV1().Events(metav1.NamespaceDefault).List(t.Context(),
		metav1.ListOptions{FieldSelector: "reason=RemovalTimedOut,involvedObject.name=" + tenant})
	require.NoError(t, err)
	require.Contains(t, events.Items[0].Message, "Suspended although these have not let go")
	require.Equal(t, objects, in.Objects(tenant))
}
