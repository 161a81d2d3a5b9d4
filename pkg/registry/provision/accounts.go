package provision

import (
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// annotationPullSecrets lists the entries of an account's imagePullSecrets that
// are ours. Others, such as OpenShift, add their own.
const annotationPullSecrets = "nsregistry.fission.io/image-pull-secrets"

// isDefaultAccount reports whether it is the account that Kubernetes makes in every
// namespace. We own only the fields that we set on it, and never delete it.
func (r Ref) isDefaultAccount() bool {
	return r.Kind == ServiceAccount && r.Name == config.DefaultAccount
}

func pullSecretsOf(profile *config.Profile) []string {
	var names []string
	if profile != nil {
		for _, c := range profile.Copies {
			if c.ImagePullSecret {
				names = append(names, c.As)
			}
		}
	}
	return names
}

// addDefaultAccount lets a container function, which runs as that account, use the profile's pull secrets.
func (r rules) addDefaultAccount(all []wanted, tenant string, profile *config.Profile) []wanted {
	if len(pullSecretsOf(profile)) == 0 || findWanted(all, Ref{ServiceAccount, tenant, config.DefaultAccount}).object != nil {
		return all
	}
	return append(all, want(ServiceAccount, &corev1.ServiceAccount{ObjectMeta: r.meta(tenant, tenant, config.DefaultAccount)}))
}

// withPullSecrets adds the profile's pull secrets to an account. One that the
// profile has dropped stays until its copy is deleted, which the brake may hold.
func (r rules) withPullSecrets(account wanted, g goal, existing objects) wanted {
	names := pullSecretsOf(g.profile)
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
	full, ok := account.body.(*corev1.ServiceAccount)
	if len(names) == 0 || !ok {
		return account
	}
	// A template may list some itself.
	names = slices.Compact(slices.Sorted(slices.Values(append(names, strings.Fields(account.pullSecrets)...))))
	full = full.DeepCopy()
	full.Annotations[annotationPullSecrets], full.ImagePullSecrets = strings.Join(names, " "), nil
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

// RevertPatch returns the merge patch that takes all that is ours off the account default.
func RevertPatch(account *corev1.ServiceAccount) ([]byte, error) { return revertPatch(account) }

func revertPatch(account body) ([]byte, error) {
	bare := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}}}
	fields, err := mergePatch(ServiceAccount, account, bare)
	if err != nil {
		return nil, err
	}
	labels, annotations := document{}, document{annotationAdopted: nil}
	for key := range (Owner{}).Labels() {
		labels[key] = nil
	}
	for _, key := range annotationKeys {
		annotations[key] = nil
	}
	return jsonpatch.MergeMergePatches(fields, toJSON(document{"metadata": document{"labels": labels, "annotations": annotations}}))
}
