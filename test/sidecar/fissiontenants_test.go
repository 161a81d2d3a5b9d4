package sidecar

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAWatchOfFissionTenantsGoesOnFromAListOrSaysItCannot(t *testing.T) {
	in, sidecar, router := running(t, "router")
	api := dynamic.NewForConfigOrDie(sidecar.Config()).Resource(cluster.FissionResource("FissionTenant"))
	listed, err := api.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, listed.Items, 1)
	assert.Equal(t, map[string]any{"namespace": in.Static}, listed.Items[0].Object["spec"])
	fromList := metav1.ListOptions{ResourceVersion: listed.GetResourceVersion()}

	tenant := in.Marker()
	events, err := api.Watch(t.Context(), fromList)
	require.NoError(t, err)
	assert.Equal(t, "ADDED "+tenant, next(t, events, (*unstructured.Unstructured).GetName))
	in.Unlabel(tenant)
	assert.Equal(t, "DELETED "+tenant, next(t, events, (*unstructured.Unstructured).GetName))
	events.Stop()
	router.awaitKnows(tenant, false)

	_, err = api.Watch(t.Context(), fromList)
	assert.True(t, apierrors.IsResourceExpired(err), "it would miss the deletion: %v", err)
}

func TestASuspendedTenantLosesItsWorkloadsAndIsNotAdopted(t *testing.T) {
	in, sidecar, executor := running(t, "executor")
	tenant := in.Tenant("a")
	create(t, "Function", tenant)
	createPool(t, tenant)
	in.AwaitActive(tenant)
	executor.awaitServing("Function", tenant, true)

	in.SetLabel(tenant, config.LabelSuspended, "true")
	in.Await("an adoption in it to find nothing, although its access stays", func() error {
		if functions, err := list(t.Context(), sidecar, "Function", tenant); err != nil || len(functions) > 0 {
			return fmt.Errorf("it found %v: %w", functions, err)
		}
		return nil
	})
	in.AwaitPhase(tenant, rig.Suspended)
	await(t, "the pool to go", func() bool { return len(pools(t, tenant)) == 0 })
	executor.awaitKnows(tenant, false)
	assert.False(t, executor.serving("Function", tenant))
	getEnvironment := func() error {
		_, err := dynamic.NewForConfigOrDie(sidecar.Config()).Resource(cluster.FissionResource("Environment")).Namespace(tenant).Get(t.Context(), "one", metav1.GetOptions{})
		return err
	}
	assert.True(t, apierrors.IsServiceUnavailable(getEnvironment()), "an executor that found it would keep the pool in mind")

	in.SetLabel(tenant, config.LabelSuspended, "")
	in.AwaitActive(tenant)
	assert.True(t, apierrors.IsNotFound(getEnvironment()))
	executor.awaitServing("Function", tenant, true)
}

func TestTheSweepWaitsOnlyWhereTheComponentHasObjects(t *testing.T) {
	in, sidecar, executor := running(t, "executor")
	idle, busy := in.Tenant("idle"), in.Tenant("busy")
	create(t, "Environment", busy)
	createPool(t, idle, busy)
	in.AwaitActive(idle, busy)

	unlabelled := time.Now()
	in.Unlabel(idle, busy)
	in.AwaitRemoved(idle, busy)
	executor.awaitKnows(idle, false)
	deleted := func(tenant string) time.Duration {
		deletes, err := shared.Audit(cluster.AuditQuery{Verbs: []string{"delete"}, Resource: "deployments", Namespace: tenant})
		require.NoError(t, err)
		require.NotEmpty(t, deletes, sidecar.Log())
		return deletes[0].Time.Sub(unlabelled)
	}
	assert.GreaterOrEqual(t, deleted(busy), 5*time.Second)
	assert.Less(t, deleted(idle), deleted(busy)-time.Second)
}

// next returns the type of the next event, and what describe says of its object.
func next[O runtime.Object](t *testing.T, events watch.Interface, describe func(O) string) string {
	t.Helper()
	select {
	case event := <-events.ResultChan():
		o, ok := event.Object.(O)
		require.True(t, ok, "%v", event)
		return string(event.Type) + " " + describe(o)
	case <-time.After(cluster.Patience):
		return "no event"
	}
}
