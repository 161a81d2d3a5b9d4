package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTenantsUnlabelledOneAfterAnotherTripTheBrakeBeforeHalfAreGone(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	tenants := in.Tenants("a", 7)
	in.AwaitActive(tenants...)

	// With the static tenant there are eight.
	for _, tenant := range tenants[:3] {
		in.Unlabel(tenant)
		in.AwaitRemoved(tenant)
	}
	in.Unlabel(tenants[3])
	record := in.AwaitRecord(tenants[3], "to be held or to leave", func(r *rig.Record) bool { return r.GetRemovalHeld() || r.GetPhase() != rig.Active })
	require.True(t, record.GetRemovalHeld())
	requireUntouched(t, in, subscribers, tenants[3:]...)
}

func TestAConfigThatDropsEveryProfileIsHeldUntilApproved(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{Values: `profiles: [{name: standard, quota: {pods: "10"}}]`})
	tenants := in.Tenants("a", 3)
	in.AwaitActive(tenants...)
	hasQuota := func(tenant string) bool {
		return slices.ContainsFunc(in.Objects(tenant), func(o string) bool { return strings.HasPrefix(o, "resourcequotas ") })
	}

	in.Upgrade("profiles: []")
	registry.Restart()
	in.AwaitRecord(tenants[0], "to be held", (*rig.Record).GetRemovalHeld)
	record := in.Record(tenants[0])
	require.Equal(t, nsregistryv1.ReasonCode_REASON_CODE_DELETIONS_HELD, record.GetReasonCode())
	require.Equal(t, []string{"ResourceQuota " + tenants[0] + "/" + in.Name}, record.GetPendingDeletions())
	in.AwaitEvent(tenants[0], "DeletionsHeld")

	approveRemovals(t, in, tenants[0])
	in.AwaitRecord(tenants[0], "to lose its quota", func(r *rig.Record) bool { return len(r.GetPendingDeletions()) == 0 })
	require.False(t, hasQuota(tenants[0]))
	require.True(t, hasQuota(tenants[1]) && hasQuota(tenants[2]))
}

func TestAComponentThatLeavesTheConfigKeepsItsAccessForTheTimeout(t *testing.T) {
	cluster.SkipIfShort(t)
	const timeout = 3 * time.Second
	in, registry, _ := running(t, rig.Options{Values: "removal: {timeout: " + timeout.String() + "}"})
	binding := "rolebindings " + in.Static + "/" + in.RoleName("router")

	in.Upgrade("components: {router: {enabled: false}}")
	restarted := time.Now()
	registry.Restart()
	in.AwaitRecord(in.Static, "to lose the router's binding", func(*rig.Record) bool { return !slices.Contains(in.Objects(in.Static), binding) })
	for _, request := range in.Writes(restarted) {
		if request.Verb == "delete" {
			require.GreaterOrEqual(t, request.Time.Sub(restarted), timeout, request)
		}
	}
}
