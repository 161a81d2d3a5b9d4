package provision

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// annotationHelmRelease is on an object that Helm has made or taken over.
const annotationHelmRelease = "meta.helm.sh/release-name"

// Made reports whether an object is the install's own. Repair, pruning, removal, plan and
// cleanup all ask here, and the chart's admission policy has the same rule in CEL.
//
// Labels do not decide it. Operators copy them to the objects that they make, people copy
// whole objects under other names, and other tools overwrite them.
func (k *Kind) Made(install string, o metav1.Object) bool {
	name, annotations := o.GetName(), o.GetAnnotations()
	labelledFor := labelledOwner(o).Install
	labelled := labelledFor == install
	written := slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == install })
	controlled := metav1.GetControllerOfNoCopy(o) != nil
	template := annotations[annotationFields] != ""
	switch ref := (Ref{Kind: k, Name: name}); {
	case k == ConfigMap && name == RecordName(config.Install{Name: install}) && !labelled:
		return false // It belongs to no tenant.
	case ref.shared() && !labelled && (labelledFor != "" || annotations[annotationHelmRelease] != ""):
		return false // It was handed over.
	case ref.isDefaultAccount():
		return (labelled || written) && (template || annotations[annotationPullSecrets] != "")
	case k.reserves(install, name):
		return labelled || written
	case k == RoleBinding:
		// A restore may drop the field managers, and access must end all the same.
		return written || labelled && template && !controlled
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

// shared reports whether Fission's chart and every install use the same name for the object.
func (r Ref) shared() bool {
	return r.holdsKeys() || r.isDefaultAccount() || r.Kind == ServiceAccount && r.Kind.reserves("", r.Name)
}

// labelledOwner returns what an object's labels say, or zero if one of the three is missing.
func labelledOwner(o metav1.Object) Owner {
	labels := o.GetLabels()
	owner := Owner{labels[config.LabelInstance], labels[config.LabelTenant]}
	if labels[config.LabelManagedBy] != config.ManagedBy || owner.Install == "" || owner.Tenant == "" {
		return Owner{}
	}
	return owner
}

// recognize summarizes a stored object, and says whose it is.
func (r rules) recognize(kind *Kind, full body) *object {
	made, manager := kind.Made(r.install.Name, full), otherManager(full.GetManagedFields(), r.install.Name)
	o := summarize(kind, full)
	if made && kind == RoleBinding && !kind.reserves(r.install.Name, o.Name) {
		// Only a template gives such a name. Its access must follow the labels even if it has lost the template's annotation.
		o.template, o.mislabelled = true, o.mislabelled || o.Tenant != o.Namespace
	}
	switch {
	case !made:
		o.foreign = r.owns(o)
	case !r.owns(o) || o.mislabelled:
		// Its labels no longer name its tenant, so its place does.
		o.Owner, o.mislabelled = r.owner(o.Namespace), true
		if r.sharesPodNamespace(o.Namespace) && o.givesAccess() {
			o.Tenant = config.DefaultTenant
		}
	}
	if manager != "" && r.owns(o) {
		o.details = new(*o.details)
		o.manager = manager
	}
	return o
}
