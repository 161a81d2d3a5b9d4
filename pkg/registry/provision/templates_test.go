package provision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const templates = `
profiles:
  - name: team
    selector: tier=team
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: "${labels.team}"}]
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about, labels: {kept: "no"}}, data: {team: "${labels.team}", home: "${namespace}"}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${labels.team}-ci"}, automountServiceAccountToken: false}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], selector: {app: web}, publishNotReadyAddresses: false}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
      - {apiVersion: v1, kind: ResourceQuota, metadata: {name: counts}, spec: {hard: {pods: 5}}}
      - {apiVersion: v1, kind: LimitRange, metadata: {name: most}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}
  - name: plain
    selector: tier=plain
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {plan: free}}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 81}]}}
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {egress: [{ports: [{port: 53}]}]}}
`

func TestTemplatesFollowLabelsAndProfiles(t *testing.T) {
	s := installed(t, templates)
	p, a := start(t, s), newTenant(t, map[string]string{"tier": "team"})
	owners, about := binding(a.name, "owners"), configMap(a.name, "about")
	closed := provision.Ref{Kind: provision.NetworkPolicy, Namespace: a.name, Name: "closed"}

	missing := requireFailure(t, p.attemptWith(a.name, a.labels).ProfileErr, lifecycle.CodeLabelMissing)
	assert.Equal(t, "add it with: kubectl label namespace "+a.name+" team=VALUE", missing.Fix)

	a.label(t, map[string]string{"team": "blue"})
	p.serve(a)
	assert.Equal(t, map[string]string{"team": "blue", "home": a.name}, read[corev1.ConfigMap](t, about).Data)
	p.requireQuiet(a)
	start(t, s).requireQuiet(a)

	a.label(t, map[string]string{"team": "red"})
	p.serve(a)
	assert.Equal(t, "red", read[rbacv1.RoleBinding](t, owners).Subjects[0].Name)
	assert.Equal(t, []string{account(a.name, "blue-ci").String()}, p.deletionsLogged())

	delete(a.labels, "team")
	_ = requireFailure(t, p.attemptWith(a.name, a.labels).ProfileErr, lifecycle.CodeLabelMissing)
	assert.Equal(t, []string{account(a.name, "blue-ci").String(), owners.String()}, p.deletionsLogged(), "a missing label only ends access")

	edit(t, about, `{"metadata": {"labels": {"theirs": "yes"}}}`)
	web, err := admin.Client.CoreV1().Services(a.name).Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	a.label(t, map[string]string{"tier": "plain"})
	p.serve(a)
	moved := read[corev1.ConfigMap](t, about)
	assert.Equal(t, map[string]string{"plan": "free"}, moved.Data)
	assert.Contains(t, moved.Labels, "theirs")
	assert.NotContains(t, moved.Labels, "kept")
	assert.Contains(t, read[networkingv1.NetworkPolicy](t, closed).Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	after, err := admin.Client.CoreV1().Services(a.name).Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, web.Spec.ClusterIP, after.Spec.ClusterIP)
	assert.Empty(t, after.Spec.Selector)
	assert.Len(t, p.deletionsLogged(), 5)
	start(t, s).requireQuiet(a)
}

func TestEditsToTemplatesAreRepairedAndPreviewed(t *testing.T) {
	cluster.SkipIfShort(t)
	p, a := start(t, installed(t, templates)), newTenant(t, map[string]string{"tier": "team", "team": "blue"})
	p.serve(a)

	for _, tampering := range []struct {
		ref   provision.Ref
		patch string
		shown provision.Difference
	}{
		{configMap(a.name, "about"), `{"data": {"team": "mine"}}`, provision.Difference{Field: "data.team", Old: `"mine"`, New: `"blue"`}},
		{configMap(a.name, "about"), `{"metadata": {"labels": {"kept": null}}}`, provision.Difference{Field: "metadata.labels.kept", New: `"no"`}},
		{account(a.name, "blue-ci"), `{"automountServiceAccountToken": true}`, provision.Difference{Field: "automountServiceAccountToken", Old: "true", New: "false"}},
		{
			binding(a.name, "owners"), `{"subjects": [{"kind": "Group", "name": "blue"}, {"kind": "User", "name": "me"}]}`,
			provision.Difference{Field: "subjects[1].name", Old: `"me"`},
		},
		{
			provision.Ref{Kind: provision.NetworkPolicy, Namespace: a.name, Name: "closed"}, `{"spec": {"ingress": [{}]}}`,
			provision.Difference{Field: "spec.ingress[0]", Old: "{}"},
		},
	} {
		edit(t, tampering.ref, tampering.patch)
		p.awaitDrift(a.name)
		changes, err := p.Preview(t.Context(), map[string]map[string]string{a.name: a.labels}, nil)
		require.NoError(t, err)
		require.Len(t, changes[a.name], 1)

		assert.Contains(t, changes[a.name][0].Differences, tampering.shown)
		assert.Equal(t, []string{tampering.ref.String()}, p.serve(a))
		p.requireQuiet(a)
	}
}

func TestWhatAPlatformAddsToATemplateStays(t *testing.T) {
	cluster.SkipIfShort(t)
	p := start(t, installed(t, `
profiles:
  - name: team
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}, imagePullSecrets: [{name: "${labels.team}"}]}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: trust, labels: {team: "${labels.team}"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: empty, labels: {team: "${labels.team}"}}, data: {}}
`))
	a := newTenant(t, map[string]string{"team": "blue"})
	p.serve(a)
	ci, bundles := account(a.name, "ci"), []provision.Ref{configMap(a.name, "trust"), configMap(a.name, "empty")}
	edit(t, ci, `{"imagePullSecrets": [{"name": "platform"}, {"name": "blue"}]}`)
	for _, bundle := range bundles {
		edit(t, bundle, `{"data": {"ca.crt": "theirs"}}`)
	}

	a.label(t, map[string]string{"team": "red"})
	p.serve(a)

	assert.Equal(t, []corev1.LocalObjectReference{{Name: "platform"}, {Name: "red"}}, read[corev1.ServiceAccount](t, ci).ImagePullSecrets)
	for _, bundle := range bundles {
		stored := read[corev1.ConfigMap](t, bundle)
		assert.Equal(t, "red", stored.Labels["team"])
		assert.Equal(t, map[string]string{"ca.crt": "theirs"}, stored.Data)
	}
	p.requireQuiet(a)
}

const widgets = `
profiles:
  - name: widgets
    objects:
      - apiVersion: $NAME.example.com/v1
        kind: Widget
        metadata: {name: main}
        spec: {team: "${labels.team}", size: 3, parts: [{name: a}]}
`

// installWidgets defines the kind, with a default of its own.
func installWidgets(t *testing.T, s setup, scope string) dynamic.NamespaceableResourceInterface {
	t.Helper()
	group := s.install + ".example.com"
	create(t, "", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.`+group+`}, spec: {
  group: `+group+`, scope: `+scope+`, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {colour: {type: string, default: grey}}}}}}}]}}`)
	return anyKind.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"})
}

func TestTemplateOfAKindThatArrivesLater(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, widgets)
	p, a := start(t, s), newTenant(t, map[string]string{"team": "blue"})

	result := p.attemptWith(a.name, a.labels)
	assert.NoError(t, result.AccessErr)
	assert.ErrorContains(t, requireFailure(t, result.ProfileErr, lifecycle.CodeKindNotInstalled), "Widget of "+s.install+".example.com/v1 is not installed")

	resource := installWidgets(t, s, "Namespaced").Namespace(a.name)
	p.awaitDrift(a.name)
	p.serve(a)
	start(t, s).requireQuiet(a)

	_, err := resource.Patch(t.Context(), "main", types.MergePatchType, []byte(`{"spec": {"size": 4, "colour": "red"}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	p.awaitDrift(a.name)
	p.serve(a)
	widget, err := resource.Get(t.Context(), "main", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "map[colour:red parts:[map[name:a]] size:3 team:blue]", fmt.Sprint(widget.Object["spec"]))

	p.revoke(a.name)
	widget, err = resource.Get(t.Context(), "main", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, widget.GetAnnotations(), config.AnnotationKept)
}

func TestClusterScopedCRDFailsThePart(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, widgets)
	installWidgets(t, s, "Cluster")
	p, a := start(t, s), newTenant(t, map[string]string{"team": "blue"})

	await(t, "the kind to be discovered", func() bool {
		return strings.Contains(p.attemptWith(a.name, a.labels).ProfileErr.Error(), "is cluster-scoped")
	})
}

func TestLabelThatGivesABadNameFailsOnlyItsTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	p := start(t, installed(t, `profiles: [{name: named, objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: "${labels.team}"}}]}]`))

	for _, name := range []string{"", "Upper_Case", fission.FetcherAccount} {
		a := newTenant(t, map[string]string{"team": name})
		result := p.attemptWith(a.name, a.labels)
		assert.NoError(t, result.AccessErr)
		_ = requireFailure(t, result.ProfileErr, lifecycle.CodeObjectInvalid)
		assert.Len(t, contents(t, a.name), 7)
	}
}

func TestKindThatLeftTheConfigIsPrunedOrReported(t *testing.T) {
	cluster.SkipIfShort(t)
	const other = `profiles: [{name: other, objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}]}]`
	s, a := withSources(t)
	values := copies + "    objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}]"
	s = s.upgraded(t, values)
	start(t, s).serve(a)
	record := configMap("fission", s.install+"-kinds")
	assert.Len(t, read[corev1.ConfigMap](t, record).Data, 4, "the two copies, the Service, and the account default for the pull secret")

	p := start(t, s.upgraded(t, other))
	p.serve(a)
	assert.Empty(t, p.deletionsLogged())
	assert.Equal(t, []string{s.install + "-pull"}, pullSecretsOf(t, a.name))
	warnings := p.Unprunable()
	require.Len(t, warnings, 3)
	assert.Equal(t, lifecycle.CodeCannotPrune, warnings[2].Code)
	assert.Contains(t, warnings[2].Fix, "kubectl get services -A -l app.kubernetes.io/managed-by=nsregistry")

	// The rights are back, and the config is not.
	s = s.upgraded(t, values)
	s.file = ""
	p = start(t, s)
	p.serve(a)
	assert.ElementsMatch(t, []string{
		"ServiceAccount " + a.name + "/ci", secret(a.name, s.install+"-pull").String(), configMap(a.name, s.install+"-bundle").String(),
	}, p.deletionsLogged())
	assert.Empty(t, pullSecretsOf(t, a.name))

	start(t, s).serve(a)
	assert.Empty(t, read[corev1.ConfigMap](t, record).Data)
}

func TestCheckRefusesAClash(t *testing.T) {
	object := func(version, kind, name string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}", version, kind, name)
	}
	for profile, want := range map[string]string{
		"objects: [" + object("v1", "ServiceAccount", "fission-builder") + "]":                                                       `objects[0]: the registry already makes the ServiceAccount "fission-builder"`,
		"objects: [" + object("v1", "ResourceQuota", "nsregistry") + "]":                                                             `the ResourceQuota "nsregistry"`,
		"networkPolicies: [{name: a, spec: {}}], objects: [" + object("networking.k8s.io/v1", "NetworkPolicy", "nsregistry-a") + "]": `the NetworkPolicy "nsregistry-a"`,
		"copies: [{kind: ConfigMap, name: a}], objects: [" + object("v1", "ConfigMap", "a") + "]":                                    `the ConfigMap "a"`,
		"copies: [{kind: Secret, name: fission-internal-auth}]":                                                                      `copies[0]: fission-internal-auth would let every tenant sign as Fission`,
		"objects: [" + object("example.com/v1", "Widget", "a") + ", " + object("example.com/v2", "Widget", "b") + "]":                `objects[1]: the kind Widget is in use as example.com/v1`,
	} {
		cfg, err := config.Parse("config.yaml", []byte("profiles: [{name: a, "+profile+"}]"), func(string) string { return "" })
		require.NoError(t, err)

		err = provision.Check(cfg, config.DefaultInstall())

		assert.ErrorContains(t, err, "config.yaml:1:")
		assert.ErrorContains(t, err, want)
	}
}
