package rules

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/scope"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// The executor has workloads only where there is a Function or an Environment. It watches
// Secrets and ConfigMaps only to replace the pods of a Function that names one that changed.
// So nothing is watched in a tenant without those objects.

func demandOf(c fission.Component) scope.Demand {
	if len(c.WatchesPerTenant) == 0 {
		return scope.Demand{}
	}
	workloads := slices.Clip(slices.DeleteFunc(slices.Clone(c.WatchesPerTenant), func(resource schema.GroupVersionResource) bool {
		return resource == fission.Secrets || resource == fission.ConfigMaps
	}))
	return scope.Demand{
		Resources: c.WatchesPerTenant,
		Sources:   fission.Resources{fission.Environments, fission.Functions},
		Needs:     func(object json.RawMessage) fission.Resources { return append(workloads, namedBy(object)...) },
	}
}

// namedBy returns which of Secrets and ConfigMaps an object names, or both if it cannot tell.
func namedBy(object json.RawMessage) (named fission.Resources) {
	var function struct {
		Spec struct {
			Secrets    []fission.Reference `json:"secrets"`
			ConfigMaps []fission.Reference `json:"configmaps"`
			// Fission has these two after 1.27.
			Env     []corev1.EnvVar        `json:"env"`
			EnvFrom []corev1.EnvFromSource `json:"envFrom"`
		} `json:"spec"`
	}
	unknown := json.Unmarshal(object, &function) != nil
	secret, configMap := len(function.Spec.Secrets) > 0, len(function.Spec.ConfigMaps) > 0
	for _, variable := range function.Spec.Env {
		if from := variable.ValueFrom; from != nil {
			secret, configMap = secret || from.SecretKeyRef != nil, configMap || from.ConfigMapKeyRef != nil
		}
	}
	for _, from := range function.Spec.EnvFrom {
		secret, configMap = secret || from.SecretRef != nil, configMap || from.ConfigMapRef != nil
	}
	if secret || unknown {
		named = append(named, fission.Secrets)
	}
	if configMap || unknown {
		named = append(named, fission.ConfigMaps)
	}
	return named
}
