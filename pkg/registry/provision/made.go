package provision

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// Made reports whether an object with an install's labels is that install's own.
// The labels alone prove nothing: operators copy them to the objects that they
// make, and people copy whole objects under other names.
func (k *Kind) Made(o metav1.Object) bool {
	install := o.GetLabels()[config.LabelInstance]
	written := slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == install })
	controlled := metav1.GetControllerOfNoCopy(o) != nil
	switch {
	case k.reserves(install, o.GetName()):
		return true
	case k == RoleBinding:
		// A restore may drop the field managers, and access must end all the same.
		return written || !controlled && o.GetAnnotations()[annotationFields] != ""
	default:
		return written && !controlled
	}
}

// reserves reports whether the registry gives the name to objects of the kind without a template.
func (k *Kind) reserves(install, name string) bool {
	switch k {
	case ServiceAccount:
		return name == fission.FetcherAccount || name == fission.BuilderAccount
	case RoleBinding, NetworkPolicy:
		return strings.HasPrefix(name, install+"-")
	case LimitRange, ResourceQuota:
		return name == install
	default:
		// Secrets are only ever looked for by the names that the config gives or gave.
		return k == Secret
	}
}
