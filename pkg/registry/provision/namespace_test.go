package provision_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const (
	podSecurity  = "pod-security.kubernetes.io/enforce"
	withMetadata = `
profiles:
  - name: meshed
    selector: tier=meshed
    namespaceLabels: {` + podSecurity + `: baseline, mesh: enabled, cost-center: "cc-${labels.team}"}
    namespaceAnnotations: {example.com/contact: "${namespace}@example.com"}
  - name: rest
    namespaceLabels: {` + podSecurity + `: restricted}
`
)

func (n *tenant) read(t *testing.T) *corev1.Namespace {
	t.Helper()
	namespace, err := admin.Client.CoreV1().Namespaces().Get(t.Context(), n.name, metav1.GetOptions{})
	require.NoError(t, err)
	return namespace
}

func TestAProfileKeepsLabelsAndAnnotationsOnTheNamespace(t *testing.T) {
	s := installed(t, withMetadata)
	a := newTenant(t, map[string]string{"tier": "meshed", "team": "blue", "mesh": "enabled"})
	p := start(t, s)
	planned, err := p.Preview(t.Context(), map[string]map[string]string{a.name: a.labels}, nil)
	require.NoError(t, err)
	assert.Contains(t, differencesOf(planned[a.name]), provision.Difference{Field: "value", New: `"cc-blue"`})

	p.serve(a)
	assert.Subset(t, a.read(t).Labels, map[string]string{podSecurity: "baseline", "mesh": "enabled", "cost-center": "cc-blue"})
	assert.Equal(t, map[string]string{"example.com/contact": a.name + "@example.com"}, a.read(t).Annotations)
	start(t, s).requireQuiet(a)

	p.takeDrift(a.name)
	a.label(t, map[string]string{podSecurity: "privileged"})
	delete(a.labels, podSecurity)
	p.awaitDrift(a.name)
	await(t, "the repair", func() bool { p.serve(a); return a.read(t).Labels[podSecurity] == "baseline" })

	a.label(t, map[string]string{"tier": "other"})
	moved := p.Provision(t.Context(), lifecycle.Provisioning{Name: a.name, UID: "first", Labels: a.labels, Profile: true, Attempted: true})
	require.NoError(t, moved.ProfileErr)
	assert.Subset(t, a.read(t).Labels, map[string]string{podSecurity: "restricted", "cost-center": "cc-blue"}, "nothing goes before the grace")
	assert.Len(t, moved.Surplus, 2)
	p.serve(a)
	assert.Empty(t, a.read(t).Annotations)

	p.revoke(a.name)
	a.labels[corev1.LabelMetadataName] = a.name
	assert.Equal(t, a.labels, a.read(t).Labels, "a label that the platform set itself stays")
}

func differencesOf(changes []provision.Change) (all []provision.Difference) {
	for _, change := range changes {
		all = append(all, change.Differences...)
	}
	return all
}

func TestThePolicyPinsANamespacesLabelsAndAnnotations(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, withMetadata)
	namespaces := clientFor(t, cluster.Account{Namespace: "fission", Name: s.install}).Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	meshed, rest := newTenant(t, map[string]string{"tier": "meshed", "team": "blue"}).name, newTenant(t, map[string]string{"mesh": "enabled"}).name
	claim := `"managedFields": [{"manager": "` + s.install + `/profile", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
		"fieldsV1": {"f:metadata": {"f:labels": {"f:mesh": {}}}}}]`
	for _, tc := range []struct {
		namespace, metadata string
		admitted            bool
	}{
		{meshed, `"labels": {"cost-center": "cc-blue"}`, true},
		{meshed, `"labels": {"cost-center": "cc-red"}`, false},
		{meshed, `"labels": {"team": "red"}`, false},
		{meshed, `"labels": {"team": null}`, false},
		{meshed, `"annotations": {"mesh": "enabled"}`, false},
		{meshed, `"finalizers": ["example.com/hold"]`, false},
		{rest, `"labels": {"` + podSecurity + `": "baseline"}`, false},
		{rest, `"labels": {"mesh": null}`, false},
		{rest, claim, false},
		{newNamespace(t), `"labels": {"` + podSecurity + `": "restricted"}`, false},
	} {
		options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: s.install + "/profile"}
		_, err := namespaces.Patch(t.Context(), tc.namespace, types.MergePatchType, []byte(`{"metadata": {`+tc.metadata+`}}`), options)
		if tc.admitted {
			assert.NoError(t, err, tc.metadata)
		} else {
			assert.ErrorContains(t, err, "the registry may", tc.metadata)
		}
	}

	served := []byte(`{"status": {"conditions": [{"type": "FissionReady", "status": "True", "reason": "Active"}]}}`)
	_, err := namespaces.Patch(t.Context(), newNamespace(t), types.MergePatchType, served, metav1.PatchOptions{}, "status")
	assert.ErrorContains(t, err, "may only call a namespace a tenant if it is selected")
}
