package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const (
	envTenancyMode        = "FISSION_TENANCY_MODE"
	envResourceNamespaces = "FISSION_RESOURCE_NAMESPACES"
)

// Env returns the variables to set or replace in a component's container, given
// those that it has. Applying them twice changes nothing.
func Env(component string, current []corev1.EnvVar) []corev1.EnvVar {
	if _, known := fission.FindComponent(component); !known {
		return nil
	}
	// In this mode a component watches all namespaces, which is what the proxy scopes.
	env := []corev1.EnvVar{{Name: envTenancyMode, Value: "cluster"}}
	if component != fission.Executor {
		return env
	}
	var namespaces []string
	for _, variable := range current {
		if variable.Name == envResourceNamespaces {
			namespaces = strings.FieldsFunc(variable.Value, func(r rune) bool { return r == ',' })
		}
	}
	if !slices.Contains(namespaces, AllTenants) {
		namespaces = append(namespaces, AllTenants)
	}
	return append(env, corev1.EnvVar{Name: envResourceNamespaces, Value: strings.Join(namespaces, ",")})
}
