package provision

import "github.com/fission-nsregistry/nsregistry/pkg/config"

// Keeps reports whether an object with these annotations outlives its template and its tenant.
// Only the kinds in kinds.go are known to hold nothing but what the config says.
func (k *Kind) Keeps(annotations map[string]string) bool {
	if k == RoleBinding || k == Secret {
		return false // They give access, whatever a tenant writes on them.
	}
	if prune, set := annotations[config.AnnotationPrune]; set && annotations[annotationFields] != "" {
		return prune != "true"
	}
	return k.discovered != nil
}

// KeepPatch returns the merge patch that marks an object as kept. Its labels
// stay, so that it is taken back if it is wanted again.
func KeepPatch(resourceVersion string) []byte {
	return toJSON(document{"metadata": document{"resourceVersion": resourceVersion, "annotations": document{config.AnnotationKept: "true"}}})
}
