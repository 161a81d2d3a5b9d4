package provision_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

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
func keysOf(namespace string, mastersBySuffix map[string]string) map[string]string {
	sum := func(key []byte, message string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(message))
		return mac.Sum(nil)
	}
	keys := map[string]string{}
	for suffix, master := range mastersBySuffix {
		for name, service := range map[string]string{"fetcherKey": "fetcher", "builderKey": "builder", "storageKey": "storagesvc"} {
			keys[name+suffix] = hex.EncodeToString(sum(sum(nil, master), "fission-internal-v1:"+service+":"+namespace+"\x01"))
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
