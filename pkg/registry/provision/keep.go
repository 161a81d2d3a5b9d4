package provision

import "github.com/fission-nsregistry/nsregistry/pkg/config"

// Keeps reports whether an object with these annotations outlives its template and its tenant.
// Only the kinds in kinds.go are known to hold nothing but what the config says.
func (k *Kind) Keeps(annotations map[string]string) bool {
	if k == RoleBinding || k == Secret {
		return false // They give access, whatever a tenant writes on them.
	}
	if annotations[config.AnnotationSync] == config.SyncOnce {
		return true
	}
	if prune, set := annotations[config.AnnotationPrune]; set && annotations[annotationFields] != "" {
		return prune != "true"
	}
	return k.discovered != nil
}

// Kept reports whether an object with these annotations has been left behind already.
func (k *Kind) Kept(annotations map[string]string) bool {
	return k.Keeps(annotations) && annotations[config.AnnotationKept] != ""
}

// KeepPatch returns the merge patch that marks an object as kept. Its labels
// stay, so that it is taken back if it is wanted again.
func KeepPatch(resourceVersion string) []byte {
	return annotationsPatch(resourceVersion, document{config.AnnotationKept: "true"})
}

// oncePatch takes back an object that is created once, and leaves its content alone.
func oncePatch(resourceVersion string) []byte {
	return annotationsPatch(resourceVersion, document{config.AnnotationKept: nil, config.AnnotationSync: config.SyncOnce})
}

func annotationsPatch(resourceVersion string, annotations document) []byte {
	return toJSON(document{"metadata": document{"resourceVersion": resourceVersion, "annotations": annotations}})
}
