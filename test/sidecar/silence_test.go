package sidecar

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Fission reconciles all of a tenant's objects at each event of its FissionTenant,
// which deletes warm pods and restarts timers.
func TestATenantIsOfferedOnce(t *testing.T) {
	in := install(t, "executor", "resyncPeriod: 1s")
	registry := in.Serve()
	sidecar := in.StartSidecar("executor")
	executor := start(t, sidecar, "executor")
	tenant := in.Tenant("a")
	create(t, "Function", tenant)
	in.AwaitActive(tenant)

	for _, step := range []struct {
		name string
		do   func()
	}{
		{"a resync", func() {
			_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{})
			require.NoError(t, err)
		}},
		{"a changed label", func() { in.SetLabel(tenant, "team", "blue") }},
		{"a restart of the registry", registry.Restart},
		{"a restart of the sidecar", sidecar.Restart},
	} {
		step.do()
		in.Marker() // Its FissionTenant comes after any that the step caused.
		await(t, "the acks", func() bool {
			all := subscribers(t, in)
			return len(all) == 1 && all[0].GetPending() == 0
		})
		assert.Equal(t, 1, executor.offered("Function", tenant), "after "+step.name)
	}
}

func TestOnlyANewRunListsItsTriggersAgain(t *testing.T) {
	in, sidecar, timer := running(t, "timer")
	create(t, "TimeTrigger", in.Static)
	timer.awaitServing("TimeTrigger", in.Static, true)

	_, err := list(t.Context(), sidecar, "TimeTrigger", in.Static) // as after its informer's own resync
	assert.True(t, apierrors.IsForbidden(err), "%v", err)

	// The successor's informer drops the trigger, so only its list can bring it.
	successor := newComponent(t, sidecar, "timer")
	release := successor.block("TimeTrigger", in.Static)
	timer.stop()
	successor.run()
	await(t, "the successor to have the trigger", func() bool {
		return successor.manager.GetCache().Get(t.Context(), client.ObjectKey{Namespace: in.Static, Name: "one"}, object("TimeTrigger")) == nil
	})
	release()
	successor.awaitServing("TimeTrigger", in.Static, true)
}
