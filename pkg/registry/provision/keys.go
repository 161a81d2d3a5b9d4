package provision

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var tenantSecrets = map[config.TenantSecret]string{config.TenantSecretKeys: fission.KeysSecret, config.TenantSecretMaster: fission.MasterSecret}

func (r Ref) holdsKeys() bool {
	return r.Kind == Secret && (r.Name == fission.KeysSecret || r.Name == fission.MasterSecret)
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
	if err == nil && len(master.Data[fission.MasterField]) == 0 {
		master, err = nil, failure(lifecycle.CodeSourceMissing, "name the Secret of Fission's internalAuth", "the source %s has no key %q", r.master(), fission.MasterField)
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
	return Scope{Secret, fission.MasterSecret}, r.config.InternalAuth.TenantSecret == config.TenantSecretKeys
}

// keyData derives keys as Fission does, for the namespace that the pods are in.
func keyData(ref Ref, master *corev1.Secret) map[string][]byte {
	if ref.Name == fission.MasterSecret {
		return fission.MasterData(master.Data)
	}
	return fission.TenantKeys(master.Data, ref.Namespace)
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
		// Its pods then work before and after Fission gets the sidecar.
		return r.keySecret(g.tenant, keys.Ref, fission.TenantAndInstallWideKeys(g.master.Data, keys.Namespace))
	case !inTenant && hasMaster(g.tenant, g.master, existing):
		// This is the function or builder namespace of default. Its storage key is
		// install-wide too, or an archive built in one could not be fetched in the other.
		return r.keySecret(g.tenant, keys.Ref, fission.InstallWideKeys(g.master.Data))
	default:
		return keys
	}
}

func hasMaster(namespace string, master *corev1.Secret, existing objects) bool {
	copied := existing.find(Ref{Secret, namespace, fission.MasterSecret})
	return copied != nil && copied.content == summarize(Secret, &corev1.Secret{Data: fission.MasterData(master.Data)}).content
}
