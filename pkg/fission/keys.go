package fission

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
)

// The Secrets in which Fission's pods look for the keys of its internalAuth.
const (
	MasterSecret = "fission-internal-auth"
	KeysSecret   = "fission-internal-auth-keys"
)

const (
	// MasterField is the field of MasterSecret that must be set.
	MasterField = "secret"
	// oldMasterField holds a second master during a rotation.
	oldMasterField = "oldSecret"
	// oldSuffix marks a second key, which a pod accepts but does not sign with.
	oldSuffix = "Old"
)

var (
	// masterFields maps each field of the master to the suffix of the keys derived from it.
	masterFields = map[string]string{MasterField: "", oldMasterField: oldSuffix}
	keyServices  = map[string]string{"fetcherKey": "fetcher", "builderKey": "builder", "storageKey": StorageService}
)

// SecretData is the data of a Secret.
type SecretData = map[string][]byte

// MasterData returns the fields of the master that Fission reads.
func MasterData(master SecretData) SecretData {
	data := SecretData{}
	for field := range masterFields {
		if secret := master[field]; len(secret) > 0 {
			data[field] = secret
		}
	}
	return data
}

// TenantKeys returns the data of KeysSecret for the pods in a tenant's namespace.
func TenantKeys(master SecretData, namespace string) SecretData {
	return deriveKeys(master, ":"+namespace)
}

// InstallWideKeys returns those with which Fission signs for pods that it does not
// count as a tenant's.
func InstallWideKeys(master SecretData) SecretData { return deriveKeys(master, "") }

// TenantAndInstallWideKeys is TenantKeys for pods that must also accept calls signed
// with the install-wide keys. A rotation of the master needs the same fields, and wins.
func TenantAndInstallWideKeys(master SecretData, namespace string) SecretData {
	data, installWide := TenantKeys(master, namespace), InstallWideKeys(master)
	for _, name := range []string{"fetcherKey", "builderKey"} {
		if data[name+oldSuffix] == nil {
			data[name+oldSuffix] = installWide[name]
		}
	}
	return data
}

// Rotating reports whether the master has a second value.
func Rotating(master SecretData) bool { return len(master[oldMasterField]) > 0 }

// DerivedFrom reports whether a namespace's keys come from the master and its second value, and from no other.
func DerivedFrom(master SecretData, namespace string, keys SecretData) bool {
	// The storage keys tell, since nothing but a rotation gives that one a second key.
	same := func(want SecretData) bool {
		return bytes.Equal(keys["storageKey"], want["storageKey"]) && bytes.Equal(keys["storageKey"+oldSuffix], want["storageKey"+oldSuffix])
	}
	return same(TenantKeys(master, namespace)) || same(InstallWideKeys(master))
}

// AcceptsInstallWide reports whether pods with these keys accept the calls of a Fission that has no sidecar.
func AcceptsInstallWide(master, keys SecretData) bool {
	want := InstallWideKeys(master)["fetcherKey"]
	return bytes.Equal(keys["fetcherKey"], want) || bytes.Equal(keys["fetcherKey"+oldSuffix], want)
}

func deriveKeys(master SecretData, scope string) SecretData {
	data := SecretData{}
	for field, secret := range MasterData(master) {
		for name, service := range keyServices {
			// It fails only for a length beyond 255 hashes.
			key, _ := hkdf.Key(sha256.New, secret, nil, "fission-internal-v1:"+service+scope, sha256.Size)
			data[name+masterFields[field]] = hex.AppendEncode(nil, key)
		}
	}
	return data
}
