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
)

var (
	tenantSecrets = map[config.TenantSecret]string{config.TenantSecretKeys: keysSecret, config.TenantSecretMaster: masterSecret}
	// masterFields maps each field of the master to the suffix of the keys derived from it.
	masterFields = map[string]string{"secret": "", "oldSecret": "Old"}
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

func (r rules) keys(tenant string, read sourceReader) []wanted {
	var all []wanted
	for _, ref := range r.keyRefs(tenant) {
		source, err := read(r.master())
		master, _ := source.(*corev1.Secret)
		if err == nil && len(master.Data["secret"]) == 0 {
			err = failure(lifecycle.CodeSourceMissing, "name the Secret of Fission's internalAuth", `the source %s has no key "secret"`, r.master())
		}
		if err != nil {
			all = append(all, r.unavailable(tenant, ref, err))
			continue
		}
		all = append(all, want(Secret, &corev1.Secret{
			ObjectMeta: r.meta(tenant, ref.Namespace, ref.Name), Type: corev1.SecretTypeOpaque, Data: keyData(ref, master),
		}))
	}
	return all
}

// keyData derives keys as Fission does, for the namespace that the pods are in.
func keyData(ref Ref, master *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	for field, suffix := range masterFields {
		switch secret := master.Data[field]; {
		case len(secret) == 0:
		case ref.Name == masterSecret:
			data[field] = secret
		default:
			for name, service := range keyServices {
				// It fails only for a length beyond 255 hashes.
				key, _ := hkdf.Key(sha256.New, secret, nil, "fission-internal-v1:"+service+":"+ref.Namespace, sha256.Size)
				data[name+suffix] = hex.AppendEncode(nil, key)
			}
		}
	}
	return data
}
