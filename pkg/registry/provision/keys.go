package provision

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// The names under which Fission's pods look for the keys of its internalAuth.
const (
	keysSecret   = "fission-internal-auth-keys"
	masterSecret = "fission-internal-auth"
	// oldSuffix marks a second key, which a pod accepts but does not sign with.
	oldSuffix = "Old"
)

var (
	tenantSecrets = map[config.TenantSecret]string{config.TenantSecretKeys: keysSecret, config.TenantSecretMaster: masterSecret}
	// masterFields maps each field of the master to the suffix of the keys derived from it.
	masterFields = map[string]string{"secret": "", "oldSecret": oldSuffix}
	keyServices  = map[string]string{"fetcherKey": "fetcher", "builderKey": "builder", "storageKey": "storagesvc"}
)

func (r Ref) holdsKeys() bool {
	return r.Kind == Secret && (r.Name == keysSecret || r.Name == masterSecret)
}

func (r rules) master() Ref {
	return Ref{Secret, r.install.FissionNamespace, r.config.InternalAuth.SecretName}
}

// keyRefs names the tenant's key Secret in each namespace where its pods run.
func (r rules) keyRefs(tenant string) []Ref {
	name := tenantSecrets[r.config.InternalAuth.TenantSecret]
	if name == "" {
		return nil
	}
	var refs []Ref
	for _, pods := range []config.PodNamespace{config.PodNamespaceNone, config.PodNamespaceFunction, config.PodNamespaceBuilder} {
		if ref := (Ref{Secret, r.config.PodsIn(tenant, pods), name}); ref != r.master() {
			refs = appendNew(refs, ref)
		}
	}
	return refs
}

// keys returns the tenant's key Secrets, and the master if it could be read.
func (r rules) keys(tenant string, read sourceReader) (all []wanted, master *corev1.Secret) {
	refs := r.keyRefs(tenant)
	if len(refs) == 0 {
		return nil, nil
	}
	source, err := read(r.master())
	master, _ = source.(*corev1.Secret)
	if err == nil && len(master.Data["secret"]) == 0 {
		master, err = nil, failure(lifecycle.CodeSourceMissing, "name the Secret of Fission's internalAuth", `the source %s has no key "secret"`, r.master())
	}
	for _, ref := range refs {
		if err != nil {
			all = append(all, r.unavailable(tenant, ref, err))
		} else {
			all = append(all, r.keySecret(tenant, ref, keyData(ref, master)))
		}
	}
	return all, master
}

func (r rules) keySecret(tenant string, ref Ref, data map[string][]byte) wanted {
	return want(Secret, &corev1.Secret{ObjectMeta: r.meta(tenant, ref.Namespace, ref.Name), Type: corev1.SecretTypeOpaque, Data: data})
}

// masterCopies returns the scope of the master's copies if tenants get keys instead.
// They are watched to see who has one, and to prune those made under copyMaster.
func (r rules) masterCopies() (Scope, bool) {
	return Scope{Secret, masterSecret}, r.config.InternalAuth.TenantSecret == config.TenantSecretKeys
}

// keyData derives keys as Fission does, for the namespace that the pods are in.
func keyData(ref Ref, master *corev1.Secret) map[string][]byte {
	if ref.Name == masterSecret {
		return masterData(master)
	}
	return deriveKeys(master, ":"+ref.Namespace)
}

func masterData(master *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	for field := range masterFields {
		if secret := master.Data[field]; len(secret) > 0 {
			data[field] = secret
		}
	}
	return data
}

// deriveKeys returns each service's key. With no scope, they are the install-wide
// keys, with which Fission signs for pods that it does not count as a tenant's.
func deriveKeys(master *corev1.Secret, scope string) map[string][]byte {
	data := map[string][]byte{}
	for field, secret := range masterData(master) {
		for name, service := range keyServices {
			// It fails only for a length beyond 255 hashes.
			key, _ := hkdf.Key(sha256.New, secret, nil, "fission-internal-v1:"+service+scope, sha256.Size)
			data[name+masterFields[field]] = hex.AppendEncode(nil, key)
		}
	}
	return data
}

// withInstallWideKeys makes a key Secret fit the calls that Fission signs with the
// install-wide keys. A pod verifies only with this Secret once it exists, but
// Fission signs with a namespace's own keys only in a tenant, and only once it has
// the sidecar.
//
// A tenant gets the install-wide keys only if it has a copy of the master, from
// which it could derive them anyway. Fission's chart puts one in each namespace that
// it serves without the sidecar. The copy's content is compared, since a tenant
// can give any Secret that name.
func (r rules) withInstallWideKeys(keys wanted, g goal, existing objects) wanted {
	inTenant := keys.Namespace == g.tenant || existing.hasAnyOf(r.owner(keys.Namespace))
	switch {
	case inTenant && hasMaster(keys.Namespace, g.master, existing):
		// Pods also accept the key in the Old field, so they work before and after
		// Fission gets the sidecar. A rotation of the master needs that field itself.
		data, installWide := keyData(keys.Ref, g.master), deriveKeys(g.master, "")
		for _, name := range []string{"fetcherKey", "builderKey"} {
			if data[name+oldSuffix] == nil {
				data[name+oldSuffix] = installWide[name]
			}
		}
		return r.keySecret(g.tenant, keys.Ref, data)
	case !inTenant && hasMaster(g.tenant, g.master, existing):
		// This is the function or builder namespace of default. Its storage key is
		// install-wide too, or an archive built in one could not be fetched in the other.
		return r.keySecret(g.tenant, keys.Ref, deriveKeys(g.master, ""))
	default:
		return keys
	}
}

func hasMaster(namespace string, master *corev1.Secret, existing objects) bool {
	copied := existing.find(Ref{Secret, namespace, masterSecret})
	return copied != nil && copied.content == summarize(Secret, &corev1.Secret{Data: masterData(master)}).content
}
