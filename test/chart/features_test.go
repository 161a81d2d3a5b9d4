package chart_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// everyFeature turns on all that gives the registry a right.
const everyFeature = `
fission: {version: "1.27"}
ensureNamespace: {prefix: user-, labels: {tier: [small, large]}}
profiles:
  - name: gold
    selector: tier=gold
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${labels.team}"}]
  - name: rest
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
          - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "team:${labels.team}$${x}'"}
          - {kind: ServiceAccount, name: deployer}
          - {kind: ServiceAccount, name: "ci-${namespace}", namespace: ci}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: "${namespace}-budget"}}
      - {apiVersion: example.com/v1, kind: Policy, metadata: {name: default}}
    copies:
      - {kind: Secret, name: pull-secret, imagePullSecret: true}
      - {kind: ConfigMap, name: ca-bundle}
`

const (
	unlistedSecret = "may only write the Secret of Fission's internalAuth"
	unlistedObject = "may only write the objects and copies"
)

func tenantOf(t *testing.T, labels map[string]string) string {
	t.Helper()
	all := map[string]string{"fission.io/managed": "true"}
	maps.Copy(all, labels)
	return createNamespace(t, "tenant", all)
}

func (c confined) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: c.Labels(namespace)}
}

func (c confined) trySecret(t *testing.T, namespace, name string, secretType corev1.SecretType) error {
	t.Helper()
	secret := &corev1.Secret{ObjectMeta: c.meta(namespace, name), Type: secretType}
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: "default"}
	_, err := c.client.CoreV1().Secrets(namespace).Create(t.Context(), secret, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func TestRightsOfTemplatesAndCopies(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := confine(t, everyFeature)
	t.Run("no other Secret can be read", c.readsNoOtherSecret)
	t.Run("no other Secret can be written", c.writesNoOtherSecret)
	t.Run("a template's role goes to no one else", c.bindsNoOneElse)
	t.Run("no other object can be written", c.writesNoOtherObject)
	t.Run("an object that left the profile can only be marked as kept", c.onlyMarksAsKept)
	t.Run("no other namespace can be created", c.createsNoOtherNamespace)
}

func (c confined) readsNoOtherSecret(t *testing.T) {
	tenant := tenantOf(t, nil)
	for _, tc := range []struct {
		namespace, name string
		readable        bool
	}{
		{c.Namespace, "pull-secret", true},
		{tenant, "pull-secret", true},
		{c.FissionNamespace, "fission-internal-auth", true},
		{tenant, "fission-internal-auth-keys", true},
		{tenant, "fission-internal-auth", true},
		{tenant, "database", false},
		{tenant, "ca-bundle", false},
		{c.Namespace, c.Name + "-tls", false},
		{c.FissionNamespace, "fission-webhook-certs", false},
	} {
		secrets := c.client.CoreV1().Secrets(tc.namespace)
		_, err := secrets.Get(t.Context(), tc.name, metav1.GetOptions{})
		assert.Equal(t, tc.readable, !apierrors.IsForbidden(err), "get %+v: %v", tc, err)
		_, err = secrets.List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + tc.name})
		assert.Equal(t, tc.readable, !apierrors.IsForbidden(err), "list %+v: %v", tc, err)
	}
	for _, namespace := range []string{metav1.NamespaceAll, tenant, c.Namespace, c.FissionNamespace} {
		_, err := c.client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsForbidden(err), "list in %q: %v", namespace, err)
		_, err = c.client.CoreV1().Secrets(namespace).Watch(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsForbidden(err), "watch in %q: %v", namespace, err)
	}
}

func (c confined) writesNoOtherSecret(t *testing.T) {
	const keys, opaque, token = "fission-internal-auth-keys", corev1.SecretTypeOpaque, corev1.SecretTypeServiceAccountToken
	tenant, gold, other := tenantOf(t, nil), tenantOf(t, map[string]string{"tier": "gold"}), createNamespace(t, "other", nil)
	for name, tc := range map[string]struct {
		err    error
		denial string
	}{
		"a copy":                    {c.trySecret(t, tenant, "pull-secret", "example.com/own"), ""},
		"the keys":                  {c.trySecret(t, tenant, keys, opaque), ""},
		"a static tenant's keys":    {c.trySecret(t, "default", keys, opaque), ""},
		"another name":              {c.trySecret(t, tenant, "database", opaque), unlistedSecret},
		"a ConfigMap's name":        {c.trySecret(t, tenant, "ca-bundle", opaque), unlistedSecret},
		"the master":                {c.trySecret(t, tenant, "fission-internal-auth", opaque), unlistedSecret},
		"keys of another type":      {c.trySecret(t, tenant, keys, "example.com/own"), unlistedSecret},
		"a copy in another profile": {c.trySecret(t, gold, "pull-secret", opaque), unlistedSecret},
		"a copy outside a tenant":   {c.trySecret(t, other, "pull-secret", opaque), unlistedSecret},
		"a token as a copy":         {c.trySecret(t, tenant, "pull-secret", token), "a token's type"},
		"a token as the keys":       {c.trySecret(t, tenant, keys, token), "a token's type"},
		"the source":                {c.trySecret(t, c.Namespace, "pull-secret", opaque), protected},
		"keys in kube-system":       {c.trySecret(t, "kube-system", keys, opaque), protected},
	} {
		t.Run(name, func(t *testing.T) { assertVerdict(t, tc.err, tc.denial) })
	}

	secrets := c.client.CoreV1().Secrets(tenant)
	for name, denial := range map[string]string{"pull-secret": notOurs, "database": "cannot "} {
		_, err := plane.Client.CoreV1().Secrets(tenant).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		require.NoError(t, err)
		_, err = secrets.Patch(t.Context(), name, types.MergePatchType, []byte(`{"stringData": {"a": "b"}}`), metav1.PatchOptions{})
		assert.ErrorContains(t, err, denial, "changing the tenant's own %s", name)
		assert.ErrorContains(t, secrets.Delete(t.Context(), name, metav1.DeleteOptions{}), denial, "deleting the tenant's own %s", name)
	}
}

func (c confined) bindsNoOneElse(t *testing.T) {
	tenant, teamless := tenantOf(t, map[string]string{"team": "a"}), tenantOf(t, nil)
	gold, other := tenantOf(t, map[string]string{"team": "a", "tier": "gold"}), createNamespace(t, "other", map[string]string{"team": "a"})
	group := func(name string) rbacv1.Subject { return rbacv1.Subject{Kind: rbacv1.GroupKind, Name: name} }
	bind := func(namespace, name, role string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
		return &rbacv1.RoleBinding{ObjectMeta: c.meta(namespace, name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: subjects}
	}
	team, itself := group("team:a${x}'"), account(c.Namespace, c.Name)
	for name, tc := range map[string]struct {
		binding *rbacv1.RoleBinding
		denial  string
	}{
		"the template":           {bind(tenant, "owners", "edit", team, account("", "deployer"), account("ci", "ci-"+tenant)), ""},
		"the first profile's":    {bind(gold, "owners", "admin", group("a")), ""},
		"itself":                 {bind(tenant, "owners", "edit", itself), wrongSubject},
		"itself as well":         {bind(tenant, "owners", "edit", team, itself), wrongSubject},
		"another team":           {bind(tenant, "owners", "edit", group("team:b${x}'")), wrongSubject},
		"a user of that name":    {bind(tenant, "owners", "edit", rbacv1.Subject{Kind: rbacv1.UserKind, Name: team.Name}), wrongSubject},
		"an account's namesake":  {bind(tenant, "owners", "edit", account(other, "deployer")), wrongSubject},
		"under another name":     {bind(tenant, "guests", "edit", team), wrongSubject},
		"under the role's name":  {bind(tenant, "edit", "edit", account("fission", "fission-executor")), wrongSubject},
		"another profile's role": {bind(tenant, "owners", "admin", group("a")), wrongSubject},
		"a later profile's":      {bind(gold, "owners", "edit", team), wrongSubject},
		"without the label":      {bind(teamless, "owners", "edit", group("team:${x}'")), wrongSubject},
		"outside a tenant":       {bind(other, "owners", "edit", team), wrongSubject},
		"an unlisted role":       {bind(tenant, "owners", "cluster-admin", team), "attempting to grant"},
	} {
		t.Run(name, func(t *testing.T) { assertVerdict(t, c.tryCreate(t, tc.binding), tc.denial) })
	}

	_, err := plane.Client.RbacV1().RoleBindings(other).Create(t.Context(), bind(other, "owners", "edit", team), metav1.CreateOptions{})
	require.NoError(t, err)
	setSubjects := func(subjects string) error {
		_, err := c.client.RbacV1().RoleBindings(other).Patch(t.Context(), "owners", types.MergePatchType, []byte(`{"subjects": `+subjects+`}`), metav1.PatchOptions{})
		return err
	}
	assert.ErrorContains(t, setSubjects(`[{"kind": "Group", "name": "b"}]`), wrongSubject)
	assert.NoError(t, setSubjects("null"), "access must be able to end after the label has gone")
}

func (c confined) writesNoOtherObject(t *testing.T) {
	tenant, other := tenantOf(t, nil), createNamespace(t, "other", nil)
	const core, policy = "/api/v1", "/apis/policy/v1"
	for _, tc := range []struct{ api, kind, namespace, name, denial string }{
		{core, "ConfigMap", tenant, "ca-bundle", ""},
		{core, "ConfigMap", tenant, "settings", unlistedObject},
		{core, "ConfigMap", tenant, tenant + "-budget", unlistedObject},
		{core, "ConfigMap", other, "ca-bundle", unlistedObject},
		{core, "ConfigMap", c.Namespace, c.Name + "-kinds", ""},
		{core, "ConfigMap", c.Namespace, "settings", protected},
		{core, "ServiceAccount", tenant, "deployer", ""},
		{core, "ServiceAccount", other, "deployer", "may only create the ServiceAccounts"},
		{policy, "PodDisruptionBudget", tenant, tenant + "-budget", ""},
		{policy, "PodDisruptionBudget", tenant, other + "-budget", unlistedObject},
		{policy, "PodDisruptionBudget", other, other + "-budget", unlistedObject},
	} {
		body := fmt.Appendf(nil, `{"metadata": {"name": %q, "labels": {"app.kubernetes.io/managed-by": "nsregistry", "app.kubernetes.io/instance": %q}}}`, tc.name, c.Name)
		err := c.client.CoreV1().RESTClient().Post().AbsPath(tc.api, "namespaces", tc.namespace, strings.ToLower(tc.kind)+"s").
			Param("dryRun", metav1.DryRunAll).Body(body).Do(t.Context()).Error()
		t.Run(tc.kind+" "+tc.name, func(t *testing.T) { assertVerdict(t, err, tc.denial) })
	}
	assert.True(t, allowed(t, cluster.Account{Namespace: c.Namespace, Name: c.Name}, "create policies.example.com "+tenant))
}

func (c confined) onlyMarksAsKept(t *testing.T) {
	tenant := tenantOf(t, nil)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: c.meta(tenant, "retired")}
	budget.Annotations = map[string]string{"theirs": "a"}
	_, err := plane.Client.PolicyV1().PodDisruptionBudgets(tenant).Create(t.Context(), budget, metav1.CreateOptions{})
	require.NoError(t, err)

	const mark = `"annotations": {"nsregistry.fission.io/kept": "true"`
	for patch, denial := range map[string]string{
		`{"metadata": {` + mark + `}}}`:                                     "",
		`{"metadata": {` + mark + `}}, "spec": {"minAvailable": 1}}`:        unlistedObject,
		`{"metadata": {` + mark + `, "more": "b"}}}`:                        unlistedObject,
		`{"metadata": {` + mark + `, "theirs": null}}}`:                     unlistedObject,
		`{"metadata": {` + mark + `}, "labels": {"more": "b"}}}`:            unlistedObject,
		`{"metadata": {` + mark + `}, "finalizers": ["example.com/hold"]}}`: unlistedObject,
	} {
		_, err := c.client.PolicyV1().PodDisruptionBudgets(tenant).Patch(t.Context(), budget.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: dryRun})
		t.Run(patch, func(t *testing.T) { assertVerdict(t, err, denial) })
	}
}

func (c confined) createsNoOtherNamespace(t *testing.T) {
	const creator, unlisted = "nsregistry.fission.io/created-by", "ensureNamespace.labels lists"
	for _, tc := range []struct{ name, key, value, denial string }{
		{"user-a", "tier", "small", ""},
		{"team-a", "tier", "small", "starts with user-"},
		{"user-a", "tier", "gold", unlisted},
		{"user-a", "pod-security.kubernetes.io/enforce", "privileged", unlisted},
		{"user-a", "fission.io/managed", "false", "match the selector"},
		{"user-a", creator, "another", "name it as their creator"},
	} {
		labels := map[string]string{"fission.io/managed": "true", creator: c.Name}
		labels[tc.key] = tc.value
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tc.name, Labels: labels}}
		_, err := c.client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{DryRun: dryRun})
		t.Run(tc.name+" "+tc.value, func(t *testing.T) { assertVerdict(t, err, tc.denial) })
	}
}

func TestLabelledStaticNamespaceGetsItsProfile(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	labelled, plain := tenantOf(t, nil), createNamespace(t, "static", nil)
	c := confine(t, everyFeature, fmt.Sprintf("staticNamespaces: [%s, %s]", labelled, plain))
	assert.NoError(t, c.trySecret(t, labelled, "pull-secret", corev1.SecretTypeOpaque))
	assert.ErrorContains(t, c.trySecret(t, plain, "pull-secret", corev1.SecretTypeOpaque), unlistedSecret)
}

func TestMasterIsCopiedOnlyOnRequest(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	tenant := tenantOf(t, nil)
	c := confine(t, `fission: {version: "1.25"}`)
	assert.False(t, allowed(t, cluster.Account{Namespace: c.Namespace, Name: c.Name}, "get secrets fission/fission-internal-auth"))
	assert.ErrorContains(t, c.trySecret(t, tenant, "fission-internal-auth", corev1.SecretTypeOpaque), "cannot create")

	c = confine(t, `fission: {version: "1.25", internalAuth: {copyMaster: true}}`)
	assert.NoError(t, c.trySecret(t, tenant, "fission-internal-auth", corev1.SecretTypeOpaque))
	assert.ErrorContains(t, c.trySecret(t, tenant, "fission-internal-auth-keys", corev1.SecretTypeOpaque), unlistedSecret)
	assert.ErrorContains(t, c.trySecret(t, c.FissionNamespace, "fission-internal-auth", corev1.SecretTypeOpaque), protected)
}
