package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/client/sweep"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

const (
	byExecutor  = `annotations: {executorInstanceId: abc}`
	specialized = `executorType: poolmgr, managed: "false"`
	pooled      = `executorType: poolmgr, managed: "true", environmentName: go, environmentUid: u`
	// A Function's own labels have replaced the executor's values.
	overridden = `executorType: mine, functionName: f, functionNamespace: elsewhere, functionUid: u`
	byTrigger  = `ownerReferences: [{apiVersion: fission.io/v1, kind: MessageQueueTrigger, name: q, uid: u}]`
)

func builder(resourceVersion string) string {
	return fmt.Sprintf(`owner: buildermgr, envName: go, envNamespace: ns, envResourceVersion: %q`, resourceVersion)
}

func controlledBy(kind, name string) string {
	return fmt.Sprintf(`ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: u, controller: true}]`, kind, name)
}

func podOf(deployment, labels string) string {
	return controlledBy("ReplicaSet", deployment+"-h") + ", labels: {pod-template-hash: h, " + labels + "}"
}

func names(t *testing.T, namespace string) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(existing(t, namespace)))
}

var madeBy = map[string]map[string]string{
	"executor": {
		"Deployment/pool":            byExecutor + ", labels: {" + pooled + "}",
		"ReplicaSet/pool-h":          controlledBy("Deployment", "pool") + ", " + byExecutor,
		"Pod/warm":                   podOf("pool", pooled),
		"Pod/specialized":            "labels: {" + specialized + "}",
		"Deployment/fn":              byExecutor + ", labels: {" + overridden + "}",
		"Service/fn":                 byExecutor,
		"HorizontalPodAutoscaler/fn": byExecutor,
		"Pod/fn":                     podOf("fn", overridden),
		"ReplicaSet/deleted-h":       controlledBy("Deployment", "deleted") + ", " + byExecutor,
		"Pod/of-a-deleted-function":  podOf("deleted", overridden),
		"Pod/of-a-deleted-pool":      podOf("deleted", pooled),
	},
	"buildermgr": {
		"Deployment/go-1":          "labels: {" + builder("1") + "}",
		"Service/go-1":             "labels: {" + builder("1") + "}",
		"Pod/go-1":                 podOf("go-1", builder("1")),
		"Pod/of-a-deleted-builder": podOf("go-0", builder("0")),
	},
	"keda": {
		"ScaledObject/q": byTrigger,
		"Deployment/q":   byTrigger + ", labels: {app: q}",
		"ReplicaSet/q-h": controlledBy("Deployment", "q"),
		"Pod/q":          podOf("q", "app: q"),
	},
}

// The tenant's own objects look as much like Fission's as they can.
var tenantsOwn = map[string]string{
	"Function/f":                   byExecutor,
	"Environment/go":               "labels: {" + builder("1") + "}",
	"Deployment/mine":              "labels: {app: q, " + overridden + "}",
	"ReplicaSet/mine-h":            controlledBy("Deployment", "mine"),
	"Pod/mine":                     podOf("mine", "app: q, "+specialized+", "+builder("1")),
	"Pod/of-a-job":                 controlledBy("Job", "j") + ", labels: {" + specialized + "}",
	"Pod/bare":                     "labels: {executorType: poolmgr, app: q, owner: buildermgr, envName: go}",
	"Service/mine":                 "labels: {executorType: newdeploy, owner: buildermgr}",
	"HorizontalPodAutoscaler/mine": "",
	"ScaledObject/mine":            `ownerReferences: [{apiVersion: example.com/v1, kind: MessageQueueTrigger, name: q, uid: u}]`,
}

// KEDA's TriggerAuthentication is not installed, which must be no error.
func TestEachComponentDeletesItsOwnWorkloadsAndNothingElse(t *testing.T) {
	for name := range madeBy {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComponent(t, plain, name)
			tenant, spared := c.tenant("all-"+name), maps.Clone(tenantsOwn)
			for other, objects := range madeBy {
				if other != name {
					maps.Copy(spared, objects)
				}
			}
			create(t, tenant.GetName(), spared)
			create(t, tenant.GetName(), madeBy[name])
			before := names(t, tenant.GetName())

			require.Empty(t, c.Do(scripted.Add, tenant))
			require.Empty(t, c.Do(scripted.Remove, tenant))
			require.Equal(t, before, names(t, tenant.GetName()), "the registry asked for no sweep")

			require.Empty(t, c.sweep(tenant))
			assert.Equal(t, slices.Sorted(maps.Keys(spared)), names(t, tenant.GetName()))
		})
	}
}

func TestMadeByFission(t *testing.T) {
	const namespace = "audited"
	for _, objects := range madeBy {
		create(t, namespace, objects)
	}
	create(t, namespace, map[string]string{"Deployment/mine": tenantsOwn["Deployment/mine"], "Pod/bare": tenantsOwn["Pod/bare"]})
	var unrecognised []string
	for name, object := range existing(t, namespace) {
		if !sweep.MadeByFission(&object) {
			unrecognised = append(unrecognised, name)
		}
	}
	assert.ElementsMatch(t, []string{"Deployment/mine", "Pod/bare", "Pod/q", "ReplicaSet/q-h"}, unrecognised)
}

func TestComponentWithoutWorkloadsDoesNotSweep(t *testing.T) {
	assert.NotContains(t, newComponent(t, plain, "router").Hello.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_SWEEP)
}

func TestAckWaitsForPodsWhoseGraceIsCutShort(t *testing.T) {
	t.Parallel()
	c := newComponent(t, plain, "executor")
	tenant := c.tenant("grace")
	ctx, pods := t.Context(), kube.Client.CoreV1().Pods(tenant.GetName())
	all := []string{"running", "terminating"}
	for _, name := range all {
		create(t, tenant.GetName(), map[string]string{"Pod/" + name: "labels: {" + specialized + "}"})
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Name: "node"}}
		require.NoError(t, pods.Bind(ctx, binding, metav1.CreateOptions{}))
	}
	require.NoError(t, pods.Delete(ctx, "terminating", metav1.DeleteOptions{}))

	removal := c.Sweep("", tenant)
	for _, name := range all {
		require.NoError(t, cluster.Poll(ctx, "a short grace period", func(ctx context.Context) error {
			pod, err := pods.Get(ctx, name, metav1.GetOptions{})
			if err == nil && (pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds > 2) {
				err = errors.New("it is not set")
			}
			return err
		}))
	}
	assert.False(t, c.Acked(removal))

	// A ReplicaSet replaces a pod, and the kubelet finishes the others.
	create(t, tenant.GetName(), map[string]string{"Pod/replacement": podOf("pool", pooled)})
	for _, name := range all {
		require.NoError(t, pods.Delete(ctx, name, *metav1.NewDeleteOptions(0)))
	}
	assert.Empty(t, c.Ack(removal))
	assert.Empty(t, names(t, tenant.GetName()))
}

func TestFailureNamesItsCause(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := newComponent(t, plain, "executor")
	assert.Contains(t, c.sweep(scripted.Namespace("no-access")), `cannot list resource "horizontalpodautoscalers"`)

	tenant := c.tenant("finalizer")
	create(t, tenant.GetName(), map[string]string{"Service/stuck": byExecutor + ", finalizers: [example.com/hold]", "Deployment/fn": byExecutor})
	assert.Contains(t, c.sweep(tenant), `still there: services finalizer/stuck (finalizers ["example.com/hold"])`)
	assert.Equal(t, []string{"Service/stuck"}, names(t, tenant.GetName()))
}

func TestNamespaceWithANewUIDIsSpared(t *testing.T) {
	t.Parallel()
	c := newComponent(t, injected, "executor")
	tenant, earlier := c.tenant("recreated"), scripted.Namespace("recreated")
	create(t, tenant.GetName(), map[string]string{"Deployment/fn": byExecutor})
	require.Empty(t, c.sweep(earlier))
	require.Equal(t, []string{"Deployment/fn"}, names(t, tenant.GetName()))

	require.Empty(t, c.sweep(tenant))
	assert.Empty(t, names(t, tenant.GetName()))
}

// The pods of default run in a namespace that is a tenant too. Each goes first once.
func TestSharedNamespaceKeepsTheOtherTenantsWorkloads(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for i, removeDefault := range []bool{true, false} {
		shared := fmt.Sprint("shared-", i)
		for _, tenant := range []string{"default", shared} {
			create(t, tenant, map[string]string{"Environment/go": ""})
			create(t, shared, map[string]string{
				"Deployment/pool-" + tenant:    byExecutor + ", labels: {environmentNamespace: " + tenant + "}",
				"Pod/warm-" + tenant:           podOf("pool-"+tenant, pooled),
				"Pod/specialized-" + tenant:    "labels: {" + specialized + ", functionNamespace: " + tenant + "}",
				"Deployment/builder-" + tenant: "labels: {" + builder(existing(t, tenant)["Environment/go"].ResourceVersion) + "}",
			})
		}
		var stays *nsregistryv1.Namespace
		for _, name := range []string{"executor", "buildermgr"} {
			c := newComponent(t, plain, name)
			leaves := c.tenant("default", shared)
			if stays = c.tenant(shared); !removeDefault {
				leaves, stays = stays, leaves
			}
			require.Empty(t, c.Do(scripted.Add, stays))
			require.Empty(t, c.sweep(leaves))
		}
		want := "Deployment/builder-X Deployment/pool-X Environment/go Pod/specialized-X Pod/warm-X"
		assert.Equal(t, strings.Fields(strings.ReplaceAll(want, "X", stays.GetName())), names(t, shared))
	}
}
