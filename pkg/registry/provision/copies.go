package provision

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

var copyKinds = map[config.CopyKind]*Kind{config.CopySecret: Secret, config.CopyConfigMap: ConfigMap}

// sourceReader returns a source, which must not be modified, or why it cannot.
type sourceReader func(Ref) (body, error)

// sources lists what the registry copies or derives from.
func (r rules) sources() []Ref {
	var sources []Ref
	if r.config.InternalAuth.TenantSecret != config.TenantSecretNone {
		sources = append(sources, r.master())
	}
	for _, profile := range r.config.Profiles {
		for _, c := range profile.Copies {
			sources = appendNew(sources, Ref{copyKinds[c.Kind], r.install.Namespace, c.Name})
		}
	}
	return sources
}

// copies returns the profile's copies. They have their source's data and none of
// its labels or annotations, which may tell other tools to prune or spread it.
func (r rules) copies(tenant string, profile *config.Profile, read sourceReader) []wanted {
	var all []wanted
	for _, c := range profile.Copies {
		source, ref := Ref{copyKinds[c.Kind], r.install.Namespace, c.Name}, Ref{copyKinds[c.Kind], tenant, c.As}
		if ref == source {
			continue
		}
		full, err := read(source)
		if err == nil {
			full, err = copyOf(source, full, c.Keys, r.meta(tenant, tenant, c.As))
		}
		if err != nil {
			all = append(all, r.unavailable(tenant, ref, err))
		} else {
			all = append(all, want(ref.Kind, full))
		}
	}
	return all
}

func copyOf(ref Ref, source body, keys []string, meta metav1.ObjectMeta) (body, error) {
	var copied body
	var found []string
	switch source := source.(type) {
	case *corev1.ConfigMap:
		data, binary := only(keys, source.Data), only(keys, source.BinaryData)
		copied, found = &corev1.ConfigMap{ObjectMeta: meta, Data: data, BinaryData: binary}, slices.AppendSeq(slices.Collect(maps.Keys(data)), maps.Keys(binary))
	case *corev1.Secret:
		if source.Type == corev1.SecretTypeServiceAccountToken || source.Type == corev1.SecretTypeBootstrapToken {
			return nil, failure(lifecycle.CodeObjectInvalid, "copy a Secret of another type", "the source %s is a token of the cluster's", ref)
		}
		secret := &corev1.Secret{ObjectMeta: meta, Type: source.Type, Data: only(keys, source.Data)}
		// The API server would refuse, say, a TLS Secret of which only ca.crt is copied.
		if slices.ContainsFunc(keysOfType[source.Type], func(key string) bool { return source.Data[key] != nil && secret.Data[key] == nil }) {
			secret.Type = corev1.SecretTypeOpaque
		}
		copied, found = secret, slices.Collect(maps.Keys(secret.Data))
	}
	if i := slices.IndexFunc(keys, func(key string) bool { return !slices.Contains(found, key) }); i >= 0 {
		return nil, failure(lifecycle.CodeSourceMissing, "add it, or take it out of the copy's keys", "the source %s has no key %q", ref, keys[i])
	}
	return copied, nil
}

// keysOfType are those that the API server demands of a Secret.
var keysOfType = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeBasicAuth:        {corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
}

// only returns the entries with those keys, or all of them if keys is nil.
func only[Value string | []byte](keys []string, data map[string]Value) map[string]Value {
	if keys == nil {
		return data
	}
	chosen := maps.Clone(data)
	maps.DeleteFunc(chosen, func(key string, _ Value) bool { return !slices.Contains(keys, key) })
	return chosen
}
