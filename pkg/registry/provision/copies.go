package provision

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// annotationPullSecrets lists the entries of an account's imagePullSecrets that
// are ours. Others, such as OpenShift, add their own.
const annotationPullSecrets = "nsregistry.fission.io/image-pull-secrets"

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
	if tenant == r.install.Namespace {
		return nil // It has the sources themselves.
	}
	var all []wanted
	for _, c := range profile.Copies {
		kind, meta := copyKinds[c.Kind], r.meta(tenant, tenant, c.Name)
		source, err := read(Ref{kind, r.install.Namespace, c.Name})
		switch source := source.(type) {
		case *corev1.ConfigMap:
			all = append(all, want(kind, &corev1.ConfigMap{ObjectMeta: meta, Data: source.Data, BinaryData: source.BinaryData}))
		case *corev1.Secret:
			if source.Type == corev1.SecretTypeServiceAccountToken || source.Type == corev1.SecretTypeBootstrapToken {
				err = failure(lifecycle.CodeObjectInvalid, "copy a Secret of another type", "the source Secret %s/%s is a token of the cluster's", source.Namespace, source.Name)
			} else {
				all = append(all, want(kind, &corev1.Secret{ObjectMeta: meta, Type: source.Type, Data: source.Data}))
			}
		}
		if err != nil {
			all = append(all, r.unavailable(tenant, Ref{kind, tenant, c.Name}, err))
		}
	}
	return all
}

// withPullSecrets adds the profile's pull secrets to an account. One that the
// profile has dropped stays until its copy is deleted, which the brake may hold.
func (r rules) withPullSecrets(account wanted, g goal, existing objects) wanted {
	var names []string
	if g.profile != nil {
		for _, c := range g.profile.Copies {
			if c.ImagePullSecret {
				names = append(names, c.Name)
			}
		}
	}
	if have := existing.find(account.Ref); have != nil {
		for name := range strings.FieldsSeq(have.pullSecrets) {
			ref := Ref{Secret, account.Namespace, name}
			stored := existing.find(ref)
			remains := stored != nil && r.owns(stored) || slices.Contains(g.unreadable, Scope{Secret, name})
			if remains && findWanted(g.wanted, ref).object == nil {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return account
	}
	slices.Sort(names)
	full := &corev1.ServiceAccount{ObjectMeta: r.meta(g.tenant, account.Namespace, account.Name)}
	full.Annotations = merged(ourAnnotations, map[string]string{annotationPullSecrets: strings.Join(names, " ")})
	for _, name := range names {
		full.ImagePullSecrets = append(full.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return want(ServiceAccount, full)
}

// splitPullSecrets returns the entries of an account that one of the annotations lists, and the others.
func splitPullSecrets(account document, annotations ...string) (listed, others []any) {
	names := strings.Fields(strings.Join(annotations, " "))
	entries, _ := account["imagePullSecrets"].([]any)
	for _, entry := range entries {
		reference, _ := entry.(document)
		if name, _ := reference["name"].(string); slices.Contains(names, name) {
			listed = append(listed, entry)
		} else {
			others = append(others, entry)
		}
	}
	return listed, others
}
