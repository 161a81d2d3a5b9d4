package provision_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

const tiers = `
profiles:
  - name: small
    selector: tier=small
    quota: {pods: 5, limits.memory: 1024Mi}
  - name: large
    selector: tier=large
    quota: {pods: 50, requests.cpu: 4}
  - name: counted
    selector: tier=counted
    quota: {pods: 9}
  - name: closed
    selector: tier=closed
    networkPolicies: [{name: deny, spec: {}}]
  - name: open
    selector: tier=open
    networkPolicies: [{name: allow, spec: {ingress: [{}]}}]
  - name: respelled
    selector: tier=respelled
    quota: {pods: 1e3, requests.cpu: 1500m, limits.cpu: 2.00001, requests.memory: 1.5Gi, limits.memory: 2147483648, services: 0.0}
    containerDefaults:
      requests: {memory: 0.0625Gi}
      limits: {cpu: 0.5, ephemeral-storage: 1000M}
    networkPolicies:
      - name: defaulted
        spec:
          podSelector: {matchLabels: {}}
          ingress:
            - {from: [], ports: []}
            - from: [{podSelector: {}}, {ipBlock: {cidr: 10.0.0.0/8, except: []}}]
              ports: [{port: "8000"}, {port: http}, {}]
          egress:
            - to: [{namespaceSelector: {matchExpressions: [{key: a, operator: Exists, values: []}]}}]
`

func bound(kind *provision.Kind, tenant string) provision.Ref {
	return provision.Ref{Kind: kind, Namespace: tenant, Name: "nsregistry"}
}

func amounts(list corev1.ResourceList) map[corev1.ResourceName]string {
	spelled := map[corev1.ResourceName]string{}
	for name, amount := range list {
		spelled[name] = amount.String()
	}
	return spelled
}

func TestMovingBetweenProfilesKeepsOneQuotaAndItsDefaults(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.provision(tenant)

	assert.Equal(t, []string{"POST limitranges", "POST resourcequotas"}, p.provision(tenant, "small"))
	assert.Equal(t, []string{"PATCH limitranges/nsregistry", "PATCH resourcequotas/nsregistry"}, p.provision(tenant, "large"))
	assert.Equal(t, map[corev1.ResourceName]string{"pods": "50", "requests.cpu": "4"},
		amounts(read[corev1.ResourceQuota](t, bound(provision.ResourceQuota, tenant)).Spec.Hard))
	assert.Equal(t, []string{"PATCH resourcequotas/nsregistry", "DELETE limitranges/nsregistry"}, p.provision(tenant, "counted"))
	p.provision(tenant, "small")
	assert.Equal(t, []string{"DELETE resourcequotas/nsregistry", "DELETE limitranges/nsregistry"}, p.provision(tenant))
}

func TestNewPolicyComesBeforeTheOldOneGoes(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.provision(tenant, "open")

	assert.Equal(t, []string{"POST networkpolicies", "DELETE networkpolicies/nsregistry-allow"}, p.provision(tenant, "closed"))
}

func TestNoQuotaIsMadeWithoutItsDefaults(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.wire.intercept(func(write string) error {
		if strings.Contains(write, "limitranges") {
			return errors.New("connection lost")
		}
		return nil
	}, nil)

	result := p.attempt(tenant, "small")

	assert.ErrorContains(t, result.ProfileErr, "cannot create LimitRange "+tenant+"/nsregistry")
	assert.Equal(t, "small", result.Profile)
	assert.NoError(t, result.AccessErr)
	assert.NotContains(t, p.wire.takeWrites(), "POST resourcequotas")
}

func TestServerDefaultsAndSpellingsAreNeverRewritten(t *testing.T) {
	tenant := newNamespace(t)
	p := start(t, setup{file: tiers})
	assert.Len(t, p.provision(tenant, "respelled"), 10)
	edit(t, bound(provision.ResourceQuota, tenant), `{"spec": {"hard": {"limits.memory": "2048Mi", "pods": "1k"}}}`)

	assert.Empty(t, p.provision(tenant, "respelled"))
	assert.Empty(t, start(t, setup{file: tiers}).provision(tenant, "respelled"))
}

func TestEditsToAProfilesObjectsAreRepaired(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.provision(tenant, "respelled")
	policy := provision.Ref{Kind: provision.NetworkPolicy, Namespace: tenant, Name: "nsregistry-defaulted"}
	for _, tampering := range []struct {
		ref   provision.Ref
		patch string
	}{
		{bound(provision.ResourceQuota, tenant), `{"spec": {"hard": {"pods": "1001"}}}`},
		{bound(provision.ResourceQuota, tenant), `{"spec": {"hard": {"secrets": "1"}}}`},
		{bound(provision.LimitRange, tenant), `{"spec": {"limits": []}}`},
		{policy, `{"spec": {"podSelector": {"matchLabels": {"nobody": "here"}}}}`},
	} {
		edit(t, tampering.ref, tampering.patch)
		p.awaitDrift(tenant)

		assert.Equal(t, []string{"PATCH " + tampering.ref.Kind.Resource().Resource + "/" + tampering.ref.Name}, p.provision(tenant, "respelled"))
	}
	assert.Empty(t, read[networkingv1.NetworkPolicy](t, policy).Spec.PodSelector.MatchLabels)
	assert.NotContains(t, read[corev1.ResourceQuota](t, bound(provision.ResourceQuota, tenant)).Spec.Hard, corev1.ResourceSecrets)
}

func TestProfileDroppedFromTheConfigIsPruned(t *testing.T) {
	tenant := newNamespace(t)
	create(t, tenant, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: own}, spec: {hard: {pods: "3"}}}`)
	start(t, setup{file: tiers}).provision(tenant, "respelled")

	assert.ElementsMatch(t, []string{"DELETE resourcequotas/nsregistry", "DELETE limitranges/nsregistry", "DELETE networkpolicies/nsregistry-defaulted"},
		start(t, setup{}).provision(tenant, "respelled"))
}

func TestForeignQuotaOfOurNameFailsOnlyTheProfile(t *testing.T) {
	tenant := newNamespace(t)
	create(t, tenant, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: nsregistry}, spec: {hard: {pods: "3"}}}`)
	p := start(t, setup{file: tiers})

	result := p.attempt(tenant, "counted")

	require.NoError(t, result.AccessErr)
	assert.ErrorContains(t, result.ProfileErr, "ResourceQuota "+tenant+"/nsregistry exists and is not this registry's")
	assert.False(t, slices.ContainsFunc(p.wire.takeWrites(), func(write string) bool { return strings.Contains(write, "quota") }))
	remove(t, bound(provision.ResourceQuota, tenant))
	p.awaitDrift(tenant)
	assert.Equal(t, []string{"POST resourcequotas"}, p.provision(tenant, "counted"))
}

func TestOnePartLeavesTheOtherAlone(t *testing.T) {
	p, tenant := start(t, setup{file: tiers}), newNamespace(t)
	p.provision(tenant, "counted")

	access := p.Provision(t.Context(), lifecycle.Provisioning{Name: tenant, UID: "first", Labels: labelled("closed"), Access: true})
	profile := p.Provision(t.Context(), lifecycle.Provisioning{Name: tenant, UID: "first", Labels: labelled("closed"), Profile: true})

	assert.Empty(t, access.Written)
	assert.Equal(t, []string{"NetworkPolicy " + tenant + "/nsregistry-deny"}, profile.Written)
	assert.Equal(t, "closed", profile.Profile)
}

func TestNothingIsPrunedUntilItIsNamed(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{file: tiers}).provision(tenant, "small")
	p := start(t, setup{file: "components: [{name: executor}, {name: buildermgr}]"})
	request := lifecycle.Provisioning{Name: tenant, UID: "first", Labels: labelled("small"), Access: true, Profile: true}
	limits, quota := bound(provision.LimitRange, tenant).String(), bound(provision.ResourceQuota, tenant).String()
	router := lifecycle.Surplus{Object: binding(tenant, "nsregistry-router").String(), Access: true}

	assert.Equal(t, []lifecycle.Surplus{{Object: limits}, {Object: quota}, router}, p.Provision(t.Context(), request).Surplus)
	request.Prune = []string{limits}
	p.Provision(t.Context(), request)
	assert.Empty(t, p.wire.takeWrites(), "the defaults outlast their quota")

	request.Prune = []string{limits, quota}
	assert.Equal(t, []lifecycle.Surplus{router}, p.Provision(t.Context(), request).Surplus)
	assert.Equal(t, []string{quota, limits}, p.deletionsLogged())
}
