package provision_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const derivedKeys = `fission: {version: "1.27", internalAuth: {enabled: true, secretName: $NAME-master}}`

func secret(namespace, name string) provision.Ref {
	return provision.Ref{Kind: provision.Secret, Namespace: namespace, Name: name}
}

func secretData(t *testing.T, ref provision.Ref) map[string]string {
	t.Helper()
	data := map[string]string{}
	for key, value := range read[corev1.Secret](t, ref).Data {
		data[key] = string(value)
	}
	return data
}

func createMaster(t *testing.T, s setup, value string) provision.Ref {
	t.Helper()
	create(t, "fission", `{apiVersion: v1, kind: Secret, metadata: {name: `+s.install+`-master}, stringData: {secret: `+value+`, other: unused}}`)
	return secret("fission", s.install+"-master")
}

// keysOf spells out one block of RFC 5869, so that the test does not share the code's library.
// An empty namespace gives the install-wide keys.
func keysOf(namespace string, mastersBySuffix map[string]string) map[string]string {
	sum := func(key []byte, message string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(message))
		return mac.Sum(nil)
	}
	keys := map[string]string{}
	if namespace != "" {
		namespace = ":" + namespace
	}
	for suffix, master := range mastersBySuffix {
		for name, service := range map[string]string{"fetcherKey": "fetcher", "builderKey": "builder", "storageKey": "storagesvc"} {
			keys[name+suffix] = hex.EncodeToString(sum(sum(nil, master), "fission-internal-v1:"+service+namespace+"\x01"))
		}
	}
	return keys
}

func TestKeysAreDerivedAndFollowTheMaster(t *testing.T) {
	s := installed(t, derivedKeys)
	p, a := start(t, s), newTenant(t, nil)
	keys := secret(a.name, "fission-internal-auth-keys")

	missing := requireFailure(t, p.attempt(a.name).AccessErr, lifecycle.CodeSourceMissing)
	assert.ErrorContains(t, missing, "Secret fission/"+s.install+"-master does not exist")

	master := createMaster(t, s, "first")
	p.awaitDrift(a.name)
	p.serve(a)
	assert.Equal(t, keysOf(a.name, map[string]string{"": "first"}), secretData(t, keys))
	start(t, s).requireQuiet(a)

	edit(t, master, `{"stringData": {"secret": "second", "oldSecret": "first"}}`)
	p.awaitDrift(a.name)
	p.wire.takeReads()
	assert.Empty(t, p.attempt(a.name).Repaired, "a rotation is no repair")
	assert.Equal(t, keysOf(a.name, map[string]string{"": "second", "Old": "first"}), secretData(t, keys))
	assert.Zero(t, p.wire.takeReads())

	edit(t, master, `{"data": {"oldSecret": null}}`)
	p.awaitDrift(a.name)
	p.serve(a)
	assert.Equal(t, keysOf(a.name, map[string]string{"": "second"}), secretData(t, keys))

	p.revoke(a.name)
	assert.Contains(t, p.deletionsLogged(), keys.String())
}

func TestKeysAreThoseOfTheNamespaceThatPodsRunIn(t *testing.T) {
	cluster.SkipIfShort(t)
	pods := newTenant(t, nil)
	s := installed(t, derivedKeys+"\nfunctionNamespace: "+pods.name)
	s.env = map[string]string{"FISSION_FUNCTION_NAMESPACE": pods.name}
	createMaster(t, s, "master")
	p := start(t, s)

	p.provision("default")
	p.provision(pods.name)
	p.revoke(pods.name)

	for _, namespace := range []string{"default", pods.name} {
		assert.Equal(t, keysOf(namespace, map[string]string{"": "master"}), secretData(t, secret(namespace, "fission-internal-auth-keys")))
	}
	assert.Empty(t, p.provision("default"))
	p.revoke("default")
	assert.Empty(t, contents(t, pods.name))
}

// copyMaster does what Fission's chart does in each namespace that it serves by itself.
func copyMaster(t *testing.T, namespace, value string) provision.Ref {
	t.Helper()
	create(t, namespace, `{apiVersion: v1, kind: Secret, metadata: {name: fission-internal-auth}, stringData: {secret: `+value+`}}`)
	return secret(namespace, "fission-internal-auth")
}

func TestPodsOfAMigratingTenantAcceptFissionWithAndWithoutTheSidecar(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, derivedKeys)
	master, a := createMaster(t, s, "master"), newTenant(t, nil)
	copied := copyMaster(t, a.name, "master")
	keys, own, installWide := secret(a.name, "fission-internal-auth-keys"), keysOf(a.name, map[string]string{"": "master"}), keysOf("", map[string]string{"": "master"})
	p := start(t, s)

	p.serve(a)
	both := maps.Clone(own)
	both["fetcherKeyOld"], both["builderKeyOld"] = installWide["fetcherKey"], installWide["builderKey"]
	assert.Equal(t, both, secretData(t, keys))
	start(t, s).requireQuiet(a)

	remove(t, copied)
	p.awaitDrift(a.name)
	p.serve(a)
	assert.Equal(t, own, secretData(t, keys), "the migration has ended")

	copyMaster(t, a.name, "a-guess")
	p.awaitDrift(a.name)
	assert.Empty(t, p.serve(a), "the name alone earns no key")

	const rotation = `{"stringData": {"secret": "next", "oldSecret": "master"}}`
	edit(t, master, rotation)
	edit(t, copied, rotation)
	p = start(t, s)
	p.serve(a)
	assert.Equal(t, keysOf(a.name, map[string]string{"": "next", "Old": "master"}), secretData(t, keys))
	p.revoke(a.name)
	assert.NotEmpty(t, secretData(t, copied), "it is not ours")
}

func TestAPodNamespaceHasTheInstallWideKeysUnlessItIsATenant(t *testing.T) {
	cluster.SkipIfShort(t)
	functions, builders := newTenant(t, nil), newTenant(t, nil)
	s := installed(t, derivedKeys+"\nfunctionNamespace: "+functions.name+"\nbuilderNamespace: "+builders.name)
	s.env = map[string]string{"FISSION_FUNCTION_NAMESPACE": functions.name, "FISSION_BUILDER_NAMESPACE": builders.name}
	createMaster(t, s, "master")
	copied := copyMaster(t, "default", "master")
	masters, p := map[string]string{"": "master"}, start(t, s)
	keysIn := func(namespace string) map[string]string {
		return secretData(t, secret(namespace, "fission-internal-auth-keys"))
	}

	p.provision("default")
	assert.Equal(t, keysOf("", masters), keysIn(functions.name))
	assert.Equal(t, keysOf("", masters), keysIn(builders.name))

	p.provision(functions.name)
	assert.Empty(t, p.provision("default"))
	assert.Equal(t, keysOf(functions.name, masters), keysIn(functions.name))

	p.takeDrift("default")
	p.revoke(functions.name)
	p.awaitDrift("default")
	p.provision("default")
	assert.Equal(t, keysOf("", masters), keysIn(functions.name))
	p.revoke("default")
	remove(t, copied)
}

func TestCopiesOfTheMasterArePrunedAfterTheMoveToKeys(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, derivedKeys)
	createMaster(t, s, "master")
	a := newTenant(t, nil)
	create(t, a.name, `{apiVersion: v1, kind: Secret, stringData: {secret: master}, metadata: {name: fission-internal-auth, labels: {`+
		config.LabelManagedBy+`: nsregistry, `+config.LabelInstance+`: `+s.install+`, `+config.LabelTenant+`: `+a.name+`}}}`)
	p := start(t, s)

	p.serve(a)
	assert.Contains(t, p.deletionsLogged(), secret(a.name, "fission-internal-auth").String())
	assert.Equal(t, keysOf(a.name, map[string]string{"": "master"}), secretData(t, secret(a.name, "fission-internal-auth-keys")))
	assert.Empty(t, p.Unprunable())
}

func TestMasterIsCopiedUnlessFissionsChartHasDoneSo(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, `fission: {version: "1.26", internalAuth: {enabled: true, copyMaster: true, secretName: $NAME-master}}`)
	createMaster(t, s, "master")
	plain, rendered, stale := newTenant(t, nil), newTenant(t, nil), newTenant(t, nil)
	create(t, rendered.name, `{apiVersion: v1, kind: Secret, metadata: {name: fission-internal-auth}, stringData: {secret: master}}`)
	create(t, stale.name, `{apiVersion: v1, kind: Secret, metadata: {name: fission-internal-auth}, stringData: {secret: another}}`)
	p := start(t, s)

	p.serve(plain)
	assert.Equal(t, map[string]string{"secret": "master"}, secretData(t, secret(plain.name, "fission-internal-auth")))
	require.Len(t, p.serve(rendered), 7)
	assert.Len(t, p.revoke(rendered.name), 7)
	_ = requireFailure(t, p.attempt(stale.name).AccessErr, lifecycle.CodeObjectNotOurs)
}
