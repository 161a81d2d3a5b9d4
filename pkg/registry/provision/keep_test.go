package provision_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const withData = `
profiles:
  - name: data
    selector: tier=data
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, annotations: {nsregistry.fission.io/prune: "false"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {nsregistry.fission.io/prune: "true"}}, spec: {ports: [{port: 80}]}}
`

func TestDataOutlivesItsProfileAndItsTenant(t *testing.T) {
	s := installed(t, withData)
	p, a := start(t, s), newTenant(t, map[string]string{"tier": "data"})
	p.serve(a)
	claim := func() *corev1.PersistentVolumeClaim {
		found, err := admin.Client.CoreV1().PersistentVolumeClaims(a.name).Get(t.Context(), "data", metav1.GetOptions{})
		require.NoError(t, err)
		require.Nil(t, found.DeletionTimestamp)
		return found
	}
	first := claim().UID
	data := []string{"PersistentVolumeClaim " + a.name + "/data", configMap(a.name, "notes").String()}

	a.label(t, map[string]string{"tier": "none"})
	planned, err := p.Preview(t.Context(), map[string]map[string]string{a.name: a.labels}, nil)
	require.NoError(t, err)
	actions := map[string]provision.Action{}
	for _, change := range planned[a.name] {
		actions[change.Name] = change.Action
	}
	assert.Equal(t, map[string]provision.Action{"data": provision.Keep, "notes": provision.Keep, "about": provision.Delete, "web": provision.Delete}, actions)

	moved := p.attemptWith(a.name, a.labels)
	require.NoError(t, moved.ProfileErr)
	assert.ElementsMatch(t, data, moved.Kept)
	assert.ElementsMatch(t, []string{configMap(a.name, "about").String(), "Service " + a.name + "/web"}, moved.Deleted)
	assert.Contains(t, claim().Annotations, config.AnnotationKept)
	start(t, s).requireQuiet(a)

	a.label(t, map[string]string{"tier": "data"})
	p.serve(a)
	assert.NotContains(t, claim().Annotations, config.AnnotationKept, "it is taken back")

	kept, err := p.Revoke(t.Context(), a.name)
	require.NoError(t, err)
	assert.ElementsMatch(t, data, kept)
	assert.Equal(t, first, claim().UID)
	assert.NotContains(t, start(t, s).Inventory(), a.name, "what is kept makes no tenant")
}

func TestATenantCannotKeepItsAccess(t *testing.T) {
	p, a := start(t, installed(t, withOwners)), newTenant(t, map[string]string{"tier": "team", "team": "blue", "robot": "ci"})
	p.serve(a)
	edit(t, binding(a.name, "owners"), `{"metadata": {"annotations": {"nsregistry.fission.io/prune": "false", "nsregistry.fission.io/kept": "true"}}}`)
	p.awaitDrift(a.name)

	p.revoke(a.name)

	assert.Empty(t, contents(t, a.name))
}

const withOwners = `
profiles:
  - name: team
    selector: tier=team
    objects:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: owners}
        roleRef: {kind: ClusterRole, name: edit}
        subjects: [{kind: Group, name: "${labels.team}"}, {kind: ServiceAccount, name: "${labels.robot}", namespace: "${namespace}"}]
  - name: broken
    selector: tier=broken
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${labels.absent}"}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "${labels.absent}"}, roleRef: {kind: ClusterRole, name: view}}
`

func TestAccessEndsInTheAttemptThatSeesTheLabels(t *testing.T) {
	cluster.SkipIfShort(t)
	p := start(t, installed(t, withOwners))
	for name, labels := range map[string]map[string]string{
		"the label goes":          {"tier": "team", "robot": "ci"},
		"the label is emptied":    {"tier": "team", "robot": "ci", "team": ""},
		"the name is not valid":   {"tier": "team", "robot": "Not_Valid", "team": "red"},
		"the new profile fails":   {"tier": "broken", "robot": "ci", "team": "blue"},
		"no profile applies then": {"robot": "ci", "team": "blue"},
	} {
		a := newTenant(t, map[string]string{"tier": "team", "team": "blue", "robot": "ci"})
		p.serve(a)
		owners := binding(a.name, "owners")
		labels[config.ManagedLabel] = config.ManagedValue
		request := lifecycle.Provisioning{Name: a.name, UID: "first", Labels: labels, Access: true, Profile: true}

		atStart := p.Provision(t.Context(), request)
		assert.Equal(t, []lifecycle.Surplus{{Object: owners.String(), Binding: true}}, atStart.Surplus, name)

		request.Attempted = true
		assert.Equal(t, []string{owners.String()}, p.Provision(t.Context(), request).Deleted, name)
		_, err := resourceOf(owners).Get(t.Context(), owners.Name, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), name)
	}
}

func TestAccessEndsInOneAttemptAlthoughTheBindingWasEdited(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withOwners)
	for _, patch := range []string{`{"metadata": {"annotations": null}}`, `{"metadata": {"finalizers": ["example.com/wait"]}}`} {
		a := newTenant(t, map[string]string{"tier": "team", "team": "blue", "robot": "ci"})
		start(t, s).serve(a)
		owners := binding(a.name, "owners")
		edit(t, owners, patch)
		delete(a.labels, "team")

		start(t, s).Provision(t.Context(), lifecycle.Provisioning{Name: a.name, UID: "first", Labels: a.labels, Access: true, Profile: true, Attempted: true})

		if _, err := resourceOf(owners).Get(t.Context(), owners.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			assert.Empty(t, read[rbacv1.RoleBinding](t, owners).Subjects, patch)
		}
	}
}

func TestObjectsWithCopiedLabelsAreLeftAlone(t *testing.T) {
	s := installed(t, withData)
	a := newTenant(t, map[string]string{"tier": "data"})
	start(t, s).serve(a)
	original := read[corev1.ConfigMap](t, configMap(a.name, "about"))
	labels, err := json.Marshal(original.Labels)
	require.NoError(t, err)
	annotations, err := json.Marshal(original.Annotations)
	require.NoError(t, err)
	child := fmt.Sprintf(`name: child, labels: %s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: about, uid: %s, controller: true}]`, labels, original.UID)
	copies := map[provision.Ref]string{
		configMap(a.name, "my-about"):                                     fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: my-about, labels: %s, annotations: %s}}`, labels, annotations),
		configMap(a.name, "child"):                                        `{apiVersion: v1, kind: ConfigMap, metadata: {` + child + `}}`,
		binding(a.name, "child"):                                          `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {` + child + `}, roleRef: {kind: ClusterRole, name: view}}`,
		{Kind: provision.NetworkPolicy, Namespace: a.name, Name: "child"}: `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {` + child + `}, spec: {}}`,
	}
	for _, manifest := range copies {
		create(t, a.name, manifest)
	}

	p := start(t, s)
	p.requireQuiet(a)
	p.revoke(a.name)

	for ref := range copies {
		assert.NotContains(t, read[metav1.PartialObjectMetadata](t, ref).Annotations, config.AnnotationKept)
	}
	assert.NotContains(t, start(t, s).Inventory(), a.name)
}

func TestATemplateThatIsCreatedOnceIsLeftToOthers(t *testing.T) {
	cluster.SkipIfShort(t)
	const settings = `profiles: [{name: all, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings%s}, data: {a: b}}]}]`
	s, a := installed(t, fmt.Sprintf(settings, "")), newTenant(t, nil)
	start(t, s).serve(a)
	s = s.upgraded(t, fmt.Sprintf(settings, ", annotations: {nsregistry.fission.io/sync: once}"))
	b, theirs := newTenant(t, nil), newTenant(t, nil)
	create(t, theirs.name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)

	for _, n := range []*tenant{a, b, theirs} {
		ref := configMap(n.name, "settings")
		start(t, s).serve(n)
		edit(t, ref, `{"data": {"a": "edited"}}`)
		p := start(t, s)
		p.requireQuiet(n)
		p.revoke(n.name)
		p.serve(n)

		stored := read[corev1.ConfigMap](t, ref)
		assert.Equal(t, "edited", stored.Data["a"])
		assert.NotContains(t, stored.Annotations, config.AnnotationKept)
	}
}

func TestDroppingAKindACopyAndALabelTakesOneUpgrade(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withData+`    copies: [{kind: Secret, name: $NAME-login}]
    namespaceLabels: {mesh: enabled}`)
	create(t, "fission", `{apiVersion: v1, kind: Secret, metadata: {name: `+s.install+`-login}}`)
	a := newTenant(t, map[string]string{"tier": "data"})
	start(t, s).serve(a)
	// The registry writes this record, so it must not be able to gain a right through it.
	edit(t, configMap("fission", s.install+"-kinds"), `{"data": {"Secret_database": "v1 Secret database"}}`)
	upgrade := func() (granted []string) {
		objects, err := admin.Install(t.Context(), cluster.Chart{Release: s.install, Kubeconfig: admin.Kubeconfig})
		require.NoError(t, err)
		var role rbacv1.ClusterRole
		require.NoError(t, objects.Get("ClusterRole", s.install, &role))
		for _, rule := range role.Rules {
			granted = slices.Concat(granted, rule.Resources, rule.ResourceNames)
		}
		return granted
	}
	upgrade()
	granted := upgrade()
	assert.Subset(t, granted, []string{"persistentvolumeclaims", s.install + "-login"}, "the rights outlast a second upgrade")
	assert.NotContains(t, granted, "database")

	pruned := start(t, setup{install: s.install}).attemptWith(a.name, a.labels)
	require.NoError(t, pruned.ProfileErr)
	assert.Subset(t, pruned.Deleted, []string{"Secret " + a.name + "/" + s.install + "-login", "Service " + a.name + "/web", "NamespaceLabel " + a.name + "/mesh"})
	assert.Contains(t, pruned.Kept, "PersistentVolumeClaim "+a.name+"/data")

	granted = upgrade()
	assert.NotContains(t, granted, "persistentvolumeclaims")
	assert.NotContains(t, granted, s.install+"-login")
}
