package provision_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestRepairsOfOneObjectBackOffAndDelayNoOther(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.provision(tenant, "counted")
	quota := bound(provision.ResourceQuota, tenant)

	var result lifecycle.Provisioned
	repairs := -1
	for ; result.ProfileErr == nil; repairs++ {
		edit(t, quota, `{"spec": {"hard": {"pods": "99"}}}`)
		p.awaitDrift(tenant)
		result = p.attempt(tenant, "counted")
	}

	assert.GreaterOrEqual(t, repairs, 3)
	assert.ErrorContains(t, requireFailure(t, result.ProfileErr, lifecycle.CodeContested), `"provision.test" keeps changing `+quota.String())
	require.Len(t, result.Warnings, 1)
	assert.Equal(t, quota.String(), result.Warnings[0].Object)
	assert.Equal(t, "provision.test", result.Warnings[0].Manager)
	assert.Positive(t, result.RetryAfter)

	router := binding(tenant, "nsregistry-router")
	remove(t, router)
	p.awaitDrift(tenant)
	assert.Contains(t, p.attempt(tenant, "counted").Repaired, router.String())
}

func TestObjectsOfTheReleaseAreAnnotatedOnce(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{file: tiers}).provision(tenant, "respelled")
	before := contents(t, tenant)
	for _, object := range before {
		kind := provision.Kinds()[slices.IndexFunc(provision.Kinds(), func(k *provision.Kind) bool { return k.String() == object.GetKind() })]
		edit(t, provision.Ref{Kind: kind, Namespace: tenant, Name: object.GetName()}, `{"metadata": {"annotations": null}}`)
	}
	p := start(t, setup{file: tiers})
	assert.Equal(t, allComponents, p.Inventory()[tenant].Bound)

	assert.Len(t, p.provision(tenant, "respelled"), len(before))

	assert.Empty(t, p.provision(tenant, "respelled"))
	for name, object := range contents(t, tenant) {
		assert.Equal(t, config.Annotations(), object.GetAnnotations())
		assert.Equal(t, before[name].Object["spec"], object.Object["spec"])
	}
}

func TestOurDefaultsAgreeWithAnotherLimitRange(t *testing.T) {
	p, tenant := start(t, setup{file: "profiles: [{name: all, quota: {limits.cpu: 8, limits.memory: 8Gi}}]"}), newNamespace(t)
	p.provision(tenant)
	ours := func() corev1.LimitRangeItem {
		return read[corev1.LimitRange](t, bound(provision.LimitRange, tenant)).Spec.Limits[0]
	}
	alone := ours()

	create(t, tenant, `{apiVersion: v1, kind: LimitRange, metadata: {name: theirs}, spec: {limits: [{type: Container, max: {cpu: 1}, min: {memory: 512Mi}}]}}`)
	p.awaitDrift(tenant)
	warnings := p.attempt(tenant).Warnings

	require.Len(t, warnings, 1)
	assert.Equal(t, "LimitRange "+tenant+"/theirs", warnings[0].Object)
	agreed := map[corev1.ResourceName]string{"cpu": "1", "memory": "512Mi"}
	assert.Equal(t, agreed, amounts(ours().DefaultRequest))
	assert.Equal(t, agreed, amounts(ours().Default))

	remove(t, provision.Ref{Kind: provision.LimitRange, Namespace: tenant, Name: "theirs"})
	p.awaitDrift(tenant)
	assert.Empty(t, p.attempt(tenant).Warnings)
	assert.Equal(t, alone, ours())
}

func TestStaticTenantsAccountsWaitForFission(t *testing.T) {
	static, other := newNamespace(t), newNamespace(t)
	p := start(t, setup{env: map[string]string{"FISSION_RESOURCE_NAMESPACES": static}})
	early := func(tenant string) lifecycle.Provisioned {
		return p.Provision(t.Context(), lifecycle.Provisioning{Name: tenant, UID: "first", Access: true, BeforeFission: true})
	}

	assert.False(t, early(other).Deferred)
	result := early(static)
	assert.True(t, result.Deferred)
	assert.Equal(t, allComponents, result.Bound)
	assert.Len(t, result.Written, 5)

	create(t, static, handMadeFetcher)
	p.awaitDrift(static)
	assert.Equal(t, []string{"POST serviceaccounts"}, p.provision(static))
	assert.False(t, early(static).Deferred)
	assert.Len(t, contents(t, static), 7)
}

func TestWritesLostInARestoreOfEtcdAreMadeAgain(t *testing.T) {
	cluster.SkipIfShort(t)
	p, changed, added := start(t, setup{file: tiers}), newNamespace(t), newNamespace(t)
	p.provision(changed, "small")
	snapshot, err := admin.Snapshot()
	require.NoError(t, err)
	// The view has only the answers, at versions that the restored cluster has yet to reach.
	p.wire.stall()
	p.provision(changed, "large")
	p.provision(added)

	require.NoError(t, admin.Restore(t.Context(), snapshot))
	p.wire.breakWatches()

	await(t, "both tenants to be whole", func() bool {
		p.attempt(changed, "large")
		p.attempt(added)
		pods := read[corev1.ResourceQuota](t, bound(provision.ResourceQuota, changed)).Spec.Hard[corev1.ResourcePods]
		return len(contents(t, added)) == 7 && pods.Value() == 50
	})
}
