package provision_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const copies = `
profiles:
  - name: copied
    selector: tier=copied
    copies:
      - {kind: Secret, name: $NAME-pull, imagePullSecret: true}
      - {kind: ConfigMap, name: $NAME-bundle}
`

// withSources installs the copies' profile, and makes its sources and a tenant of it.
func withSources(t *testing.T) (s setup, a *tenant) {
	t.Helper()
	s = installed(t, copies)
	create(t, "fission", `{apiVersion: v1, kind: Secret, type: example.com/pull, stringData: {password: hunter2},
  metadata: {name: `+s.install+`-pull, labels: {spread: everywhere}}}`)
	create(t, "fission", `{apiVersion: v1, kind: ConfigMap, metadata: {name: `+s.install+`-bundle}, data: {ca: one, old: two}}`)
	return s, newTenant(t, map[string]string{"tier": "copied"})
}

func configMap(namespace, name string) provision.Ref {
	return provision.Ref{Kind: provision.ConfigMap, Namespace: namespace, Name: name}
}

func pullSecretsOf(t *testing.T, namespace string) (names []string) {
	t.Helper()
	for _, entry := range read[corev1.ServiceAccount](t, account(namespace, fission.FetcherAccount)).ImagePullSecrets {
		names = append(names, entry.Name)
	}
	return names
}

func TestCopiesFollowTheirSourceAndOutliveIt(t *testing.T) {
	s, a := withSources(t)
	p := start(t, s)
	pull, bundle := secret(a.name, s.install+"-pull"), configMap(a.name, s.install+"-bundle")

	p.serve(a)
	copied := read[corev1.Secret](t, pull)
	assert.Equal(t, corev1.SecretType("example.com/pull"), copied.Type)
	assert.NotContains(t, copied.Labels, "spread")
	start(t, s).requireQuiet(a)

	edit(t, secret("fission", pull.Name), `{"stringData": {"password": "rotated"}}`)
	p.awaitDrift(a.name)
	assert.Equal(t, []string{pull.String()}, p.serve(a))
	assert.Equal(t, map[string]string{"password": "rotated"}, secretData(t, pull))

	edit(t, configMap("fission", bundle.Name), `{"data": {"old": null}}`)
	p.awaitDrift(a.name)
	p.serve(a)
	assert.Equal(t, map[string]string{"ca": "one"}, read[corev1.ConfigMap](t, bundle).Data)

	for _, tampering := range []string{`{"data": null}`, `{"stringData": {"password": "mine"}, "immutable": true}`} {
		edit(t, pull, tampering)
		p.awaitDrift(a.name)
		assert.Equal(t, []string{pull.String()}, p.attemptWith(a.name, a.labels).Repaired)
		assert.Equal(t, map[string]string{"password": "rotated"}, secretData(t, pull))
	}

	remove(t, secret("fission", pull.Name))
	p.awaitDrift(a.name)
	for _, p := range []*running{p, start(t, s)} {
		p.wire.takeWrites()
		result := p.attemptWith(a.name, a.labels)
		assert.ErrorContains(t, requireFailure(t, result.ProfileErr, lifecycle.CodeSourceMissing), "Secret fission/"+pull.Name)
		assert.NoError(t, result.AccessErr)
		assert.Empty(t, p.wire.takeWrites())
	}
}

func TestPullSecretJoinsOthersAndLeavesWithItsCopy(t *testing.T) {
	cluster.SkipIfShort(t)
	s, a := withSources(t)
	p, ours := start(t, s), s.install+"-pull"
	p.provision(a.name)
	edit(t, account(a.name, fission.FetcherAccount), `{"imagePullSecrets": [{"name": "dockercfg"}]}`)

	p.serve(a)
	assert.Equal(t, []string{"dockercfg", ours}, pullSecretsOf(t, a.name))
	start(t, s).requireQuiet(a)

	edit(t, account(a.name, fission.FetcherAccount), `{"imagePullSecrets": [{"name": "another"}]}`)
	p.awaitDrift(a.name)
	p.serve(a)
	assert.Equal(t, []string{"another", ours}, pullSecretsOf(t, a.name))

	held := p.Provision(t.Context(), lifecycle.Provisioning{Name: a.name, UID: "first", Labels: labelled(), Access: true, Profile: true})
	assert.Len(t, held.Surplus, 3, "the two copies, and the account default")
	assert.Empty(t, held.Written)
	p.provision(a.name)
	assert.Equal(t, []string{"another"}, pullSecretsOf(t, a.name))
	assert.Empty(t, p.provision(a.name))
}

func TestSecretDataIsNeverShown(t *testing.T) {
	cluster.SkipIfShort(t)
	s, a := withSources(t)
	create(t, "", `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: quoting}, spec: {
  matchConstraints: {
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+a.name+`}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]},
  validations: [{expression: "false", messageExpression: "'refused ' + string(object.data.password)"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: quoting},
  spec: {policyName: quoting, validationActions: [Deny]}}`)
	require.NoError(t, admin.AwaitAdmission(t.Context()))
	p := start(t, s)

	changes, err := p.Preview(t.Context(), map[string]map[string]string{a.name: a.labels}, nil)
	require.NoError(t, err)
	refusal := requireFailure(t, p.attemptWith(a.name, a.labels).ProfileErr, lifecycle.CodeAdmissionRefused)

	var differences []provision.Difference
	for _, change := range changes[a.name] {
		if change.Kind != provision.ServiceAccount {
			differences = append(differences, change.Differences...)
		}
	}
	assert.ElementsMatch(t, []provision.Difference{
		{Field: "data.password", New: "(hidden)"}, {Field: "data.ca", New: `"one"`}, {Field: "data.old", New: `"two"`},
	}, differences)
	assert.ErrorContains(t, refusal, "ValidatingAdmissionPolicy 'quoting'")
	shown := fmt.Sprint(refusal, p.logs.All())
	assert.NotContains(t, shown, "hunter2")
	assert.NotContains(t, shown, base64.StdEncoding.EncodeToString([]byte("hunter2")))
}

func TestACopyTakesAnotherNameAndChosenKeys(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, `profiles: [{name: all, copies: [{kind: Secret, name: $NAME-cert, as: ca, keys: [ca.crt]}]}]`)
	source := provision.Ref{Kind: provision.Secret, Namespace: "fission", Name: s.install + "-cert"}
	create(t, source.Namespace, `{apiVersion: v1, kind: Secret, metadata: {name: `+source.Name+`}, type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}`)
	p, a := start(t, s), newTenant(t, nil)

	assert.ErrorContains(t, requireFailure(t, p.attempt(a.name).ProfileErr, lifecycle.CodeSourceMissing), `has no key "ca.crt"`)

	edit(t, source, `{"stringData": {"ca.crt": "c"}}`)
	p.serve(a)
	copied := read[corev1.Secret](t, provision.Ref{Kind: provision.Secret, Namespace: a.name, Name: "ca"})
	assert.Equal(t, map[string][]byte{"ca.crt": []byte("c")}, copied.Data)
	assert.Equal(t, corev1.SecretTypeOpaque, copied.Type)
}
