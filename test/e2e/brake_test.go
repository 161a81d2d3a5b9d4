package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func awaitHeld(in *rig.Install, tenants ...string) {
	in.Await("the held removals", func() error {
		if held := in.Summary().GetHeldRemovals(); !slices.Equal(held, tenants) {
			return fmt.Errorf("they are %v, not %v", held, tenants)
		}
		return nil
	})
}

func approveRemovals(t *testing.T, in *rig.Install, tenants ...string) {
	t.Helper()
	response, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: tenants})
	require.NoError(t, err)
	require.Equal(t, tenants, response.GetNames())
}

func TestAMistypedSelectorHoldsEverythingAndStillServesIt(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	tenants := in.Tenants("a", 5)
	in.AwaitActive(tenants...)

	in.Upgrade("selector: $NAME.fission.io/manged=true")
	registry.Restart()

	awaitHeld(in, tenants...)
	require.Equal(t, 5.0, registry.Metric("nsregistry_held_removals"))
	in.AwaitEvent(tenants[0], "RemovalHeld")
	require.Subset(t, in.Subscribe("router").Namespaces(), tenants, "a new replica gets them too")
	in.AwaitActive(tenants...)

	in.Upgrade("selector: $NAME.fission.io/managed=true")
	registry.Restart()
	awaitHeld(in)
	in.Marker()
	requireUntouched(t, in, subscribers, tenants...)
}

func TestAHoldLastsUntilApprovalOrSelection(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: "removal: {grace: 10m}"})
	tenants := in.Tenants("a", 3)
	in.AwaitActive(tenants...)
	approved, reselected, left := tenants[0], tenants[1], tenants[2]

	in.Unlabel(approved, reselected)
	awaitReason(in, reselected, "grace")
	require.Empty(t, in.Summary().GetHeldRemovals(), "two are too few")
	in.Unlabel(left)
	awaitHeld(in, tenants...)
	require.True(t, in.Record(left).GetRemovalHeld())

	_, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{left, in.Static}})
	requireStatus(t, err, codes.FailedPrecondition, in.Static)
	approveAs := func(name string, hold nsregistryv1.ReasonCode) error {
		request := &nsregistryv1.ApproveRemovalsRequest{Names: []string{left}, Holds: map[string]nsregistryv1.ReasonCode{name: hold}}
		_, err := in.Admin.ApproveRemovals(t.Context(), request)
		return err
	}
	requireStatus(t, approveAs(left, nsregistryv1.ReasonCode_REASON_CODE_SUSPENSION_HELD), codes.FailedPrecondition, "it is now REMOVAL_HELD")
	requireStatus(t, approveAs(left, nsregistryv1.ReasonCode_REASON_CODE_SUSPENDED), codes.InvalidArgument, "is no kind of hold")
	requireStatus(t, approveAs("misspelt", nsregistryv1.ReasonCode_REASON_CODE_REMOVAL_HELD), codes.InvalidArgument, "is not among the names")
	approveRemovals(t, in, approved)
	in.AwaitRemoved(approved)
	in.Label(reselected)
	awaitHeld(in, left)

	// One alone would not trip the brake, so only the stored hold can keep it.
	require.Contains(t, in.Condition(left).Message, "held")
	registry.Flags = []string{"--removal-grace=0s"}
	registry.Restart()
	in.AwaitSubscribers(3)
	outlastRemoval(in)
	awaitHeld(in, left)
	requireUntouched(t, in, subscribers, reselected, left)

	approveRemovals(t, in, left)
	in.AwaitRemoved(left)
}

func TestTrackOnlyHoldsEveryDroppedLabel(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "removal: {strategy: track-only}"})
	a, b := in.Marker(), in.Marker()

	in.Unlabel(a, b)
	awaitHeld(in, a, b)
	approveRemovals(t, in, b)
	in.AwaitRemoved(b)

	awaitHeld(in, a)
	in.AwaitActive(a)
	requireUntouched(t, in, subscribers, a)
}
