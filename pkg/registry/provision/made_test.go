package provision_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const withEveryPolicy = `
fission: {version: "1.27"}
profiles:
  - name: all
    networkPolicies: [{name: closed, spec: {policyTypes: [Ingress]}}]
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {a: b}}
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {policyTypes: [Egress]}}
`

func clientFor(t *testing.T, who cluster.Account) dynamic.Interface {
	t.Helper()
	restConfig, err := admin.ConfigFor(t.Context(), who)
	require.NoError(t, err)
	return dynamic.NewForConfigOrDie(restConfig)
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	objects, err := cluster.Parse([]byte(manifest))
	require.NoError(t, err)
	return objects[0]
}

// marks are what can make an object look like the registry's, or keep it from being deleted.
func marks(install, tenant string) []func(*unstructured.Unstructured, *metav1.CreateOptions) {
	annotate := func(key, value string) func(*unstructured.Unstructured, *metav1.CreateOptions) {
		return func(o *unstructured.Unstructured, _ *metav1.CreateOptions) {
			_ = unstructured.SetNestedField(o.Object, value, "metadata", "annotations", key)
		}
	}
	return []func(*unstructured.Unstructured, *metav1.CreateOptions){
		func(o *unstructured.Unstructured, _ *metav1.CreateOptions) {
			o.SetLabels(provision.Owner{Install: "another", Tenant: tenant}.Labels())
		},
		func(o *unstructured.Unstructured, _ *metav1.CreateOptions) {
			o.SetLabels(provision.Owner{Install: install, Tenant: tenant}.Labels())
		},
		func(_ *unstructured.Unstructured, options *metav1.CreateOptions) { options.FieldManager = install },
		func(o *unstructured.Unstructured, _ *metav1.CreateOptions) {
			o.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "parent", UID: "1", Controller: new(true)}})
		},
		annotate("nsregistry.fission.io/fields", "{}"),
		annotate(config.AnnotationPrune, "false"),
	}
}

func TestThePolicyLetsTheRegistryDeleteExactlyWhatTheCodeWould(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withEveryPolicy)
	registry, tenant := clientFor(t, cluster.Account{Namespace: "fission", Name: s.install}), newNamespace(t)
	const rbac, networking, role = "rbac.authorization.k8s.io/v1", "networking.k8s.io/v1", ", roleRef: {kind: ClusterRole, name: view}"
	for _, subject := range []struct {
		kind                   *provision.Kind
		apiVersion, name, rest string
	}{
		{provision.RoleBinding, rbac, s.install + "-router", role},
		{provision.RoleBinding, rbac, "owners", role},
		{provision.ServiceAccount, "v1", "fission-fetcher", ""},
		{provision.ServiceAccount, "v1", "deployer", ""},
		{provision.NetworkPolicy, networking, s.install + "-closed", ""},
		{provision.ResourceQuota, "v1", s.install, ""},
		{provision.Secret, "v1", "fission-internal-auth-keys", ""},
		{provision.ConfigMap, "v1", "about", ""},
	} {
		all, ref := marks(s.install, tenant), provision.Ref{Kind: subject.kind, Namespace: tenant, Name: subject.name}
		for chosen := range 1 << len(all) {
			object := parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}%s}", subject.apiVersion, subject.kind, subject.name, subject.rest))
			var options metav1.CreateOptions
			for i, mark := range all {
				if chosen&(1<<i) != 0 {
					mark(object, &options)
				}
			}
			stored, err := resourceOf(ref).Create(t.Context(), object, options)
			require.NoError(t, err)

			err = registry.Resource(ref.Kind.Resource()).Namespace(tenant).Delete(t.Context(), ref.Name, metav1.DeleteOptions{})
			deletable := ref.Kind.Made(s.install, stored) && !ref.Kind.Keeps(stored.GetAnnotations())
			require.Equal(t, deletable, err == nil, "%s with the marks %06b: %v", ref, chosen, err)
			if err != nil {
				remove(t, ref)
			}
		}
	}
}

func TestATenantCannotGetRidOfOurNetworkPolicy(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withEveryPolicy)
	p, a := start(t, s), newTenant(t, nil)
	closed := provision.Ref{Kind: provision.NetworkPolicy, Namespace: a.name, Name: s.install + "-closed"}
	open := func(name string) string {
		return `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: ` + name + `}, spec: {policyTypes: [Egress], egress: [{}]}}`
	}
	requireClosed := func() {
		t.Helper()
		require.NoError(t, p.attempt(a.name).ProfileErr)
		assert.Equal(t, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, read[networkingv1.NetworkPolicy](t, closed).Spec.PolicyTypes)
	}
	create(t, a.name, `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: edit}, rules: [{apiGroups: ["*"], resources: [networkpolicies], verbs: ["*"]}]}`)
	create(t, a.name, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: edit}, roleRef: {kind: Role, name: edit}, subjects: [{kind: ServiceAccount, name: developer}]}`)
	require.NoError(t, admin.AwaitRBAC(t.Context()))
	developer := clientFor(t, cluster.Account{Namespace: a.name, Name: "developer"}).Resource(provision.NetworkPolicy.Resource()).Namespace(a.name)

	_, err := developer.Create(t.Context(), parse(t, open(closed.Name)), metav1.CreateOptions{})
	require.NoError(t, err, "it takes the name first")
	requireClosed()

	for _, name := range []string{closed.Name, "deny"} {
		_, err := developer.Update(t.Context(), parse(t, open(name)), metav1.UpdateOptions{})
		assert.ErrorContains(t, err, "give your own another name")
		assert.ErrorContains(t, developer.Delete(t.Context(), name, metav1.DeleteOptions{}), "give your own another name")
	}
	own := parse(t, open("own"))
	own.SetLabels(read[networkingv1.NetworkPolicy](t, closed).Labels)
	_, err = developer.Create(t.Context(), own, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, developer.Delete(t.Context(), "own", metav1.DeleteOptions{}), "a copy of our labels does not lock it out")

	_, err = resourceOf(closed).Update(t.Context(), parse(t, open(closed.Name)), metav1.UpdateOptions{})
	require.NoError(t, err, "an administrator may")
	require.NoError(t, cluster.Poll(t.Context(), "the repair", func(context.Context) error {
		if result := p.attempt(a.name); len(result.Written) == 0 {
			return fmt.Errorf("nothing was written: %w", result.ProfileErr)
		}
		return nil
	}))
	requireClosed()
}

// restore creates a namespace's objects in another, as a tool does that drops their field managers.
func restore(t *testing.T, from, to string, kinds ...*provision.Kind) {
	t.Helper()
	for _, kind := range kinds {
		list, err := anyKind.Resource(kind.Resource()).Namespace(from).List(t.Context(), metav1.ListOptions{LabelSelector: config.LabelTenant})
		require.NoError(t, err)
		for _, item := range list.Items {
			item.SetNamespace(to)
			item.SetResourceVersion("")
			item.SetManagedFields(nil)
			_, err := anyKind.Resource(kind.Resource()).Namespace(to).Create(t.Context(), &item, metav1.CreateOptions{})
			require.NoError(t, err)
		}
	}
}

func TestRestoredObjectsAreAdoptedInATenantAndGiveNoAccessElsewhere(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withOwners+`
  - name: notes
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {a: b}}]`)
	p, a, b := start(t, s), newTenant(t, map[string]string{"tier": "team", "team": "blue", "robot": "ci"}), newTenant(t, nil)
	p.serve(a)
	p.serve(b)
	stray, adopted := newNamespace(t), newTenant(t, nil)
	restore(t, a.name, stray, provision.RoleBinding)
	restore(t, b.name, adopted.name, provision.RoleBinding, provision.ConfigMap)
	about := configMap(adopted.name, "about")
	// With the right tenant label, nothing but the field manager is left to repair.
	edit(t, about, `{"metadata": {"labels": {"`+config.LabelTenant+`": "`+adopted.name+`"}}}`)
	uid := read[metav1.PartialObjectMetadata](t, about).UID

	p = start(t, s)
	assert.True(t, p.Inventory()[stray].Stray)
	assert.False(t, p.Inventory()[a.name].Stray)
	p.revoke(stray)
	assert.Empty(t, contents(t, stray))

	p.serve(adopted)
	assert.Equal(t, uid, read[metav1.PartialObjectMetadata](t, about).UID)
	p.requireQuiet(adopted)
	assert.Contains(t, p.revoke(adopted.name), "DELETE configmaps/about")
}
