package provision

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
)

// annotationAdopted is written only to put our field manager on an object, by which Made knows it.
const annotationAdopted = "nsregistry.fission.io/adopted"

// update sets the fields that we own, if the object is still at have's version.
func (p *Provisioner) update(ctx context.Context, have *object, want wanted) (*object, error) {
	if want.body == nil {
		return p.patch(ctx, have.Ref, types.MergePatchType, toJSON(document{
			"metadata": document{"resourceVersion": have.resourceVersion(), "labels": want.Labels()},
		}))
	}
	if want.once {
		return p.patch(ctx, have.Ref, types.MergePatchType, oncePatch(have.resourceVersion()))
	}
	if have.foreign && have.annotated && have.matches(want.object) {
		// A restored object may have the annotation already, but never with its new UID.
		return p.patch(ctx, have.Ref, types.MergePatchType, annotationsPatch(have.resourceVersion(), document{annotationAdopted: have.uid}))
	}
	if have.Owner == want.Owner && have.marked() && !have.template && !want.template && len(have.Kind.fields) > 0 {
		// Replacing whole fields needs no read, which halves the requests when a source is rotated.
		after := toDocument(want.body)
		operations := []document{{"op": "add", "path": "/metadata/resourceVersion", "value": have.resourceVersion()}}
		for _, field := range have.Kind.fields {
			operations = append(operations, document{"op": "add", "path": "/" + field, "value": after[field]})
		}
		return p.patch(ctx, have.Ref, types.JSONPatchType, toJSON(operations))
	}

	return p.patchLive(ctx, have, func(live body) ([]byte, error) { return mergePatch(have.Kind, live, want.body) })
}

// patchLive sends a merge patch that is made from the whole object, if that is still at have's version.
func (p *Provisioner) patchLive(ctx context.Context, have *object, makePatch func(live body) ([]byte, error)) (*object, error) {
	live, found, err := p.get(ctx, have.Ref)
	if err != nil {
		return nil, err
	} else if found == nil || found.version != have.version {
		return nil, errStale
	}
	patch, err := makePatch(live)
	if err != nil {
		return nil, err
	}
	return p.patch(ctx, have.Ref, types.MergePatchType, patch)
}

// mergePatch removes what we owned of live and no longer want, and leaves all that others added.
func mergePatch(kind *Kind, live, want body) ([]byte, error) {
	stored := toDocument(live)
	before, after := ownedFields(kind, stored), ownedFields(kind, toDocument(want))
	for _, field := range kind.fields {
		// What the API server defaulted goes too, to be defaulted afresh.
		if before[field] != nil || after[field] != nil {
			before[field] = stored[field]
		}
	}
	if ours := []string{live.GetAnnotations()[annotationPullSecrets], want.GetAnnotations()[annotationPullSecrets]}; ours[0]+ours[1] != "" {
		// A list can only be patched whole.
		_, others := splitPullSecrets(stored, ours...)
		wanted, _ := after["imagePullSecrets"].([]any)
		before["imagePullSecrets"], after["imagePullSecrets"] = stored["imagePullSecrets"], slices.Concat(others, wanted)
	}
	maps.DeleteFunc(before, func(_ string, value any) bool { return value == nil })
	after["metadata"] = document{"resourceVersion": live.GetResourceVersion(), "labels": want.GetLabels(), "annotations": want.GetAnnotations()}
	return jsonpatch.CreateMergePatch(toJSON(before), toJSON(after))
}

// UnbindPatch returns the merge patch that ends the access of a RoleBinding
// that someone's finalizer keeps from being deleted.
func UnbindPatch(resourceVersion string) []byte {
	return toJSON(document{"metadata": document{"resourceVersion": resourceVersion}, "subjects": nil})
}

func toJSON(value any) []byte {
	data, _ := json.Marshal(value) // Documents came from JSON.
	return data
}
