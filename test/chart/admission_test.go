package chart_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const (
	wrongSubject = "may only bind each of its roles"
	protected    = "may not write in a protected namespace"
	notOurs      = "may only write and delete its own objects"
)

// confined is an install, with a client that acts as the registry's account.
type confined struct {
	config.Install
	client kubernetes.Interface
}

func confine(t *testing.T, values ...string) confined {
	t.Helper()
	install := config.Install{Name: unique("policy"), Namespace: "registry", FissionNamespace: "fission"}
	_, err := plane.Cluster.Install(t.Context(), cluster.Chart{Release: install.Name, Namespace: install.Namespace, Values: values})
	require.NoError(t, err)
	restConfig, err := plane.ConfigFor(t.Context(), cluster.Account{Namespace: install.Namespace, Name: install.Name})
	require.NoError(t, err)
	return confined{install, kubernetes.NewForConfigOrDie(restConfig)}
}

func (c confined) binding(namespace, holder string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: c.RoleName(holder), Labels: c.Labels(namespace)},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: c.RoleName(holder)},
		Subjects:   subjects,
	}
}

func (c confined) tryCreate(t *testing.T, binding *rbacv1.RoleBinding) error {
	t.Helper()
	_, err := c.client.RbacV1().RoleBindings(binding.Namespace).Create(t.Context(), binding, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func account(namespace, name string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
}

func assertVerdict(t *testing.T, err error, denial string) {
	t.Helper()
	if denial == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, denial)
	}
}

func TestPolicyPinsEachRoleToItsAccount(t *testing.T) {
	t.Parallel()
	tenant, functions, builds := createNamespace(t, "tenant", nil), createNamespace(t, "functions", nil), createNamespace(t, "builds", nil)
	c := confine(t, fmt.Sprintf("{functionNamespace: %s, builderNamespace: %s, components: {router: {serviceAccount: edge}}}", functions, builds))
	executor, itself := account("fission", "fission-executor"), account(c.Namespace, c.Name)
	renamed := c.binding(tenant, "executor", executor)
	renamed.Name = "other"
	unlabelled := c.binding(tenant, "executor", executor)
	unlabelled.Labels = nil

	for name, tc := range map[string]struct {
		binding *rbacv1.RoleBinding
		denial  string
	}{
		"a component":                   {c.binding(tenant, "executor", executor), ""},
		"a configured account":          {c.binding(tenant, "router", account("fission", "edge")), ""},
		"the tenant's fetcher":          {c.binding(tenant, "fetcher", account(tenant, "fission-fetcher")), ""},
		"the tenant's builder":          {c.binding(tenant, "builder", account(tenant, "fission-builder")), ""},
		"default's moved fetcher":       {c.binding("default", "fetcher", account(functions, "fission-fetcher")), ""},
		"default's moved builder":       {c.binding("default", "builder", account(builds, "fission-builder")), ""},
		"itself":                        {c.binding(tenant, "executor", itself), wrongSubject},
		"itself as fetcher":             {c.binding(tenant, "fetcher", itself), wrongSubject},
		"itself as a second subject":    {c.binding(tenant, "executor", executor, itself), wrongSubject},
		"another component":             {c.binding(tenant, "executor", account("fission", "edge")), wrongSubject},
		"a replaced account":            {c.binding(tenant, "router", account("fission", "fission-router")), wrongSubject},
		"a tenant's namesake":           {c.binding(tenant, "executor", account(tenant, "fission-executor")), wrongSubject},
		"a namesake with no namespace":  {c.binding(tenant, "executor", account("", "fission-executor")), wrongSubject},
		"a group":                       {c.binding(tenant, "executor", rbacv1.Subject{Kind: "Group", Name: "fission-executor", Namespace: "fission"}), wrongSubject},
		"another tenant's fetcher":      {c.binding(tenant, "fetcher", account("default", "fission-fetcher")), wrongSubject},
		"the moved fetcher in a tenant": {c.binding(tenant, "fetcher", account(functions, "fission-fetcher")), wrongSubject},
		"the builder as fetcher":        {c.binding(tenant, "fetcher", account(tenant, "fission-builder")), wrongSubject},
		"under another name":            {renamed, wrongSubject},
		"without the install's labels":  {unlabelled, notOurs},
	} {
		t.Run(name, func(t *testing.T) { assertVerdict(t, c.tryCreate(t, tc.binding), tc.denial) })
	}

	t.Run("by a later change", func(t *testing.T) {
		bindings := c.client.RbacV1().RoleBindings(tenant)
		created, err := bindings.Create(t.Context(), c.binding(tenant, "executor", executor), metav1.CreateOptions{})
		require.NoError(t, err)
		patch := fmt.Appendf(nil, `{"subjects": [{"kind": "ServiceAccount", "namespace": %q, "name": %q}]}`, c.Namespace, c.Name)
		_, err = bindings.Patch(t.Context(), created.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		assert.ErrorContains(t, err, wrongSubject)
	})
}

func TestPolicyGuardsProtectedNamespaces(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := confine(t, "{staticNamespaces: [default, kube-public], builderNamespace: kube-node-lease}")
	for namespace, denial := range map[string]string{
		"kube-system": protected, c.Namespace: protected, c.FissionNamespace: protected,
		"kube-public": "", "kube-node-lease": "",
	} {
		t.Run(namespace, func(t *testing.T) {
			assertVerdict(t, c.tryCreate(t, c.binding(namespace, "executor", account("fission", "fission-executor"))), denial)

			policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name, Labels: c.Labels(namespace)}}
			_, err := c.client.NetworkingV1().NetworkPolicies(namespace).Create(t.Context(), policy, metav1.CreateOptions{DryRun: dryRun})
			assertVerdict(t, err, denial)
		})
	}
}

func TestPolicyLetsLeftoversGo(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := confine(t)
	// Of a component that is no longer configured, in a namespace that is no longer static.
	leftover := c.binding("kube-system", "timer", account("elsewhere", "fission-timer"))
	_, err := plane.Client.RbacV1().RoleBindings("kube-system").Create(t.Context(), leftover, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.NoError(t, c.client.RbacV1().RoleBindings("kube-system").Delete(t.Context(), leftover.Name, metav1.DeleteOptions{}))
}

func TestPolicyKeepsTheRegistryToItsOwnObjects(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c, tenant := confine(t), createNamespace(t, "tenant", nil)
	ctx, accounts := t.Context(), c.client.CoreV1().ServiceAccounts(tenant)
	relabel := func(name, instance string) error {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q, %q: %q}}}`, config.LabelManagedBy, config.ManagedBy, config.LabelInstance, instance)
		_, err := accounts.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}

	require.NoError(t, plane.EnsureAccount(ctx, cluster.Account{Namespace: tenant, Name: fission.FetcherAccount}))
	assert.ErrorContains(t, relabel(fission.FetcherAccount, c.Name), notOurs, "adopting")
	assert.ErrorContains(t, accounts.Delete(ctx, fission.FetcherAccount, metav1.DeleteOptions{}), notOurs)

	ours := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: c.Labels(tenant)}}
	_, err := accounts.Create(ctx, ours, metav1.CreateOptions{})
	assert.ErrorContains(t, err, "may only create the ServiceAccounts")

	ours.Name = fission.BuilderAccount
	_, err = accounts.Create(ctx, ours, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, relabel(ours.Name, "second"), "handing over to another install")
	assert.ErrorContains(t, accounts.Delete(ctx, ours.Name, metav1.DeleteOptions{}), notOurs)
}

func TestPolicyAllowsOnlyConditionsOnANamespace(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c, tenant := confine(t), createNamespace(t, "tenant", map[string]string{"team": "a"})
	// Without this right, owner reference enforcement would refuse an owner before the policy does.
	apply(t, "", fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: [""], resources: [namespaces, namespaces/status], resourceNames: [%[1]s], verbs: [delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]
`, tenant, c.Namespace, c.Name))
	require.NoError(t, plane.AwaitRBAC(t.Context()))
	const denied = "nothing of a Namespace but its conditions"
	for name, tc := range map[string]struct{ patch, denial string }{
		"a condition":     {`{"status": {"conditions": [{"type": "FissionReady", "status": "True"}]}}`, ""},
		"a new label":     {`{"metadata": {"labels": {"fission.io/managed": "true"}}}`, denied},
		"a changed label": {`{"metadata": {"labels": {"team": "b"}}}`, denied},
		"a dropped label": {`{"metadata": {"labels": {"team": null}}}`, denied},
		"an annotation":   {`{"metadata": {"annotations": {"a": "b"}}}`, denied},
		"a finalizer":     {`{"metadata": {"finalizers": ["example.com/hold"]}}`, denied},
		"an owner":        {`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "1"}]}}`, denied},
		"generateName":    {`{"metadata": {"generateName": "a-"}}`, denied},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.client.CoreV1().Namespaces().Patch(t.Context(), tenant, types.MergePatchType, []byte(tc.patch), metav1.PatchOptions{DryRun: dryRun}, "status")
			assertVerdict(t, err, tc.denial)
		})
	}
}

// This shows that the denials above are the policy's, and why it is on by default.
func TestWithoutThePolicyRBACAllowsABindingToItself(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := confine(t, "admissionPolicy: {enabled: false}")
	assert.NoError(t, c.tryCreate(t, c.binding(createNamespace(t, "tenant", nil), "executor", account(c.Namespace, c.Name))))
}

func TestOnlyTheRegistryAndAdministratorsMarkANamespaceAsEnsured(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c, creator := confine(t), cluster.Account{Namespace: "default", Name: unique("creator")}
	apply(t, "", fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {kind: ClusterRole, name: %s-onboarder}
subjects: [{kind: ServiceAccount, namespace: default, name: %[1]s}]
`, creator.Name, c.Name))
	require.NoError(t, plane.AwaitRBAC(t.Context()))
	restConfig, err := plane.ConfigFor(t.Context(), creator)
	require.NoError(t, err)
	namespaces, mark := kubernetes.NewForConfigOrDie(restConfig).CoreV1().Namespaces(), map[string]string{"nsregistry.fission.io/created-by": c.Name}
	const denied = "marks the namespaces that EnsureNamespace made"
	label := func(namespace, key string) error {
		_, err := namespaces.Patch(t.Context(), namespace, types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, key, c.Name), metav1.PatchOptions{FieldManager: c.Name})
		return err
	}

	_, err = namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: unique("user"), Labels: mark}}, metav1.CreateOptions{FieldManager: c.Name})
	assert.ErrorContains(t, err, denied)
	assert.ErrorContains(t, label(createNamespace(t, "user", nil), "nsregistry.fission.io/created-by"), denied)
	assert.NoError(t, label(createNamespace(t, "restored", mark), "team"))
}
