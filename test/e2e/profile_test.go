package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	profilePart  = "provisioning.profile"
	profileTiers = `
profiles:
  - {name: small, selector: tier=small, quota: {pods: 5, limits.memory: 1024Mi}}
  - name: large
    selector: tier=large
    quota: {pods: 50, requests.cpu: 2.50, limits.memory: 8Gi}
    networkPolicies: [{name: web, spec: {ingress: [{ports: [{port: 8080}]}]}}]
`
)

// profileAwaitPods waits until a tenant has exactly one quota, which allows so many pods.
func profileAwaitPods(t *testing.T, in *rig.Install, tenant string, pods int64) {
	t.Helper()
	in.Await("the quota of "+tenant, func() error {
		quotas, err := in.Cluster.Client.CoreV1().ResourceQuotas(tenant).List(t.Context(), metav1.ListOptions{})
		if err == nil && (len(quotas.Items) != 1 || quotas.Items[0].Spec.Hard.Pods().Value() != pods) {
			return fmt.Errorf("the quotas are %v", quotas.Items)
		}
		return err
	})
}

// profileAwaitObjects waits until a tenant has its access, and exactly these objects more.
func profileAwaitObjects(in *rig.Install, tenant string, more ...string) {
	want := slices.Sorted(slices.Values(append(accessObjects(in, tenant), more...)))
	in.Await("the objects of "+tenant, func() error {
		if got := in.Objects(tenant); !slices.Equal(got, want) {
			return fmt.Errorf("they are %v, not %v", got, want)
		}
		return nil
	})
}

const webTemplate = "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: b}}]"

// profileBlock takes the name of webTemplate's object, until unblock.
func profileBlock(t *testing.T, in *rig.Install, tenant string) (unblock func()) {
	t.Helper()
	configMaps := in.Cluster.Client.CoreV1().ConfigMaps(tenant)
	theirs, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	return func() { require.NoError(t, configMaps.Delete(t.Context(), theirs.Name, metav1.DeleteOptions{})) }
}

func TestATenantMovesFromProfileToProfileToNone(t *testing.T) {
	in, _, _ := running(t, rig.Options{Values: profileTiers})
	a := in.Tenant("a", rig.Labels{"tier": "small"})
	quota, defaults := "resourcequotas "+a+"/"+in.Name, "limitranges "+a+"/"+in.Name
	in.AwaitActive(a)
	assert.Subset(t, in.Objects(a), []string{quota, defaults}, "active means bounded")
	assert.Equal(t, partActive, in.Record(a).GetParts()[profilePart].GetState())

	moved := time.Now()
	in.SetLabel(a, "tier", "large")
	profileAwaitPods(t, in, a, 50)
	profileAwaitObjects(in, a, quota, defaults, "networkpolicies "+a+"/"+in.Name+"-web")
	for _, write := range in.Writes(moved) {
		assert.NotEqual(t, "delete", write.Verb, "there was a moment without %s", write)
	}

	in.SetLabel(a, "tier", "")
	profileAwaitObjects(in, a)
	in.AwaitRecord(a, "to have no profile part", func(r *rig.Record) bool { return r.GetParts()[profilePart] == nil })
	in.AwaitActive(a)
}

func TestNoProfileAppliesToAnOnlyStaticNamespace(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "standardQuota: {enabled: true}"})
	assert.Equal(t, accessObjects(in, in.Static), in.Objects(in.Static))
	assert.NotContains(t, partNames(in.Record(in.Static)), profilePart)

	in.Label(in.Static)
	profileAwaitPods(t, in, in.Static, 30)

	in.Unlabel(in.Static)
	profileAwaitObjects(in, in.Static)
}

func TestAFailedProfileHoldsBackANewTenantAndKeepsAServedOne(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "profiles: [{name: large, selector: tier=large, " + webTemplate + "}]"})
	served, fresh := in.Marker(), in.Unlabelled("fresh", rig.Labels{"tier": "large"})
	unblockServed, unblockFresh := profileBlock(t, in, served), profileBlock(t, in, fresh)

	in.SetLabel(served, "tier", "large")
	in.Label(fresh)

	for _, tenant := range []string{served, fresh} {
		record := awaitPart(in, tenant, profilePart, partFailed)
		assert.Equal(t, rig.Failed, record.GetPhase())
		assert.Contains(t, record.GetLastError(), "ConfigMap "+tenant+"/web exists and is not this registry's")
	}
	outlastRemoval(in)
	requireOps(t, subscribers, fresh)
	assert.NotContains(t, subscribers.Router.Ops(served), rig.Remove)
	assert.Contains(t, in.Subscribe("router").Namespaces(), served, "a new replica gets it too")

	unblockServed()
	unblockFresh()
	in.AwaitActive(served, fresh)
}

func TestDeletingANamespaceDuringAProfileChangeStopsOnlyItsRetries(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{Values: "profiles: [{name: all, quota: {pods: 5}}]"})
	in.NeedControllers()
	tenants := in.Tenants("a", 5)
	in.AwaitActive(tenants...)
	going, retrying, others := tenants[0], tenants[1], tenants[2:]
	profileBlock(t, in, retrying)

	in.Upgrade("profiles: [{name: all, quota: {pods: 9}, networkPolicies: [{name: web, spec: {}}], " + webTemplate + "}]")
	namespaces := in.Cluster.Client.CoreV1().Namespaces()
	require.NoError(t, registry.Stop())
	registry.Start()
	require.NoError(t, namespaces.Delete(t.Context(), going, metav1.DeleteOptions{}))
	registry.AwaitReady()
	awaitPart(in, retrying, profilePart, partFailed)
	in.Delete(retrying)

	for _, tenant := range others {
		profileAwaitPods(t, in, tenant, 9)
		profileAwaitObjects(in, tenant, "resourcequotas "+tenant+"/"+in.Name, "networkpolicies "+tenant+"/"+in.Name+"-web")
	}
	in.AwaitActive(others...)
	in.AwaitPhase(retrying, rig.Removed)
	in.Await("no failed tenant", func() error {
		if counts := in.Summary().GetPhaseCounts(); counts["failed"]+counts["registering"]+counts["deregistering"] > 0 {
			return fmt.Errorf("the phases are %v", counts)
		}
		return nil
	})

	// A resync ends every backoff, so a retry that was still due would come now.
	removed := time.Now()
	_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{})
	require.NoError(t, err)
	in.Marker()
	for _, tenant := range []string{going, retrying} {
		requests, err := in.Cluster.Audit(cluster.AuditQuery{User: in.Account.User(), Resource: "configmaps", Namespace: tenant, Since: removed})
		require.NoError(t, err)
		assert.Empty(t, requests)
	}
}

func TestADeletedQuotaReturnsAndGoesWithItsTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: profileTiers})
	a := in.Tenant("a", rig.Labels{"tier": "large"})
	in.AwaitActive(a)
	quotas := in.Cluster.Client.CoreV1().ResourceQuotas(a)

	require.NoError(t, quotas.Delete(t.Context(), in.Name, metav1.DeleteOptions{}))
	profileAwaitPods(t, in, a, 50)
	in.AwaitEvent(a, "Repaired")

	_, err := quotas.Create(t.Context(), &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "own"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	in.Unlabel(a)
	in.AwaitRemoved(a)
	_, err = quotas.Get(t.Context(), "own", metav1.GetOptions{})
	assert.NoError(t, err)
}

func TestARestartWithProfilesWritesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{Values: profileTiers + "standardQuota: {enabled: true}\ntenantIsolation: {enabled: true}"})
	tenants := []string{in.Tenant("a", rig.Labels{"tier": "small"}), in.Tenant("b", rig.Labels{"tier": "large"}), in.Tenant("c")}
	in.AwaitActive(tenants...)
	require.NoError(t, registry.Stop())

	restarted := time.Now()
	registry.Restart()
	in.AwaitSubscribers(3)
	_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{})
	require.NoError(t, err)
	for _, tenant := range tenants {
		awaitPart(in, tenant, profilePart, partActive)
		subscribers.Router.AwaitCalls(rig.Match{Op: rig.Resync, Name: tenant}, 1)
	}

	marker := in.Marker()
	assert.Empty(t, writesBesides(in.Writes(restarted), marker))
}

func TestTenantIsolationAdmitsOnlyTheTenantAndFission(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "tenantIsolation: {enabled: true}"})
	a := in.Marker()

	policies, err := in.Cluster.Client.NetworkingV1().NetworkPolicies(a).List(t.Context(), metav1.ListOptions{})

	require.NoError(t, err)
	require.Len(t, policies.Items, 1)
	assert.True(t, strings.HasPrefix(policies.Items[0].Name, in.Name+"-"))
	assert.Equal(t, networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{
			{PodSelector: &metav1.LabelSelector{}},
			{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: in.FissionNamespace}}},
		}}},
	}, policies.Items[0].Spec)
}
