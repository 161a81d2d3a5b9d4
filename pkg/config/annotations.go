package config

// ownPrefix starts the keys of the registry's own labels and annotations.
const ownPrefix = "nsregistry.fission.io/"

const (
	// AnnotationPrune says whether a template's objects are deleted once they are
	// no longer wanted. It is "true" or "false". Without it, their kind decides.
	AnnotationPrune = "nsregistry.fission.io/prune"
	// AnnotationSync says how closely a template's objects follow it.
	AnnotationSync = "nsregistry.fission.io/sync"
	// SyncOnce is its one value: the object is created, and then neither repaired nor deleted.
	SyncOnce = "once"
	// AnnotationKept marks an object that is no longer wanted, and was not deleted.
	AnnotationKept = "nsregistry.fission.io/kept"
)

// Annotations returns what every object that the registry makes is annotated
// with, so that tools which prune or copy by label leave it alone.
func Annotations() map[string]string {
	return map[string]string{
		// Argo CD takes LabelInstance for the name of an Application.
		"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
		"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
		"kustomize.toolkit.fluxcd.io/prune":  "disabled",
		// HNC would copy a binding into child namespaces that are no tenants.
		"propagate.hnc.x-k8s.io/none": "true",
	}
}
