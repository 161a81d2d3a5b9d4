package provision_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestTheDefaultAccountGetsOurFieldsAndIsNeverDeleted(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, `
profiles:
  - name: templated
    selector: tier=templated
    objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, annotations: {role: "${namespace}"}}, automountServiceAccountToken: false}]
    copies: [{kind: Secret, name: $NAME-login, as: pull, imagePullSecret: true}]
  - name: rest
    copies: [{kind: Secret, name: $NAME-login, as: pull, imagePullSecret: true}]
`)
	create(t, "fission", `{apiVersion: v1, kind: Secret, metadata: {name: `+s.install+`-login}}`)
	a := newTenant(t, nil)
	create(t, a.name, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, labels: {their: label}}, imagePullSecrets: [{name: theirs}]}`)
	stored := func() corev1.ServiceAccount {
		return read[corev1.ServiceAccount](t, account(a.name, config.DefaultAccount))
	}
	p, before := start(t, s), stored()
	both := []corev1.LocalObjectReference{{Name: "theirs"}, {Name: "pull"}}

	p.serve(a)
	assert.Equal(t, both, stored().ImagePullSecrets)

	a.label(t, map[string]string{"tier": "templated"})
	p.serve(a)
	assert.Equal(t, both, stored().ImagePullSecrets)
	assert.Equal(t, new(false), stored().AutomountServiceAccountToken)
	assert.Equal(t, a.name, stored().Annotations["role"])
	start(t, s).requireQuiet(a)

	p.revoke(a.name)
	after := stored()
	after.ResourceVersion, after.ManagedFields = before.ResourceVersion, before.ManagedFields
	require.Equal(t, before, after)
	assert.NotContains(t, start(t, s).Inventory(), a.name)
}
