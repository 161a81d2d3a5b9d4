package fission

import (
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
	// oldSuffix marks a second key, which a pod accepts but does not sign with.
	oldSuffix = "Old"
)

var (
	// masterFields maps each field of the master to the suffix of the keys derived from it.
	masterFields = map[string]string{MasterField: "", "oldSecret": oldSuffix}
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
