package config

import (
	"fmt"
	"slices"
	"strings"
)

// Fission's own variables, so that one set of values serves it and the registry.
const (
	envDefaultNamespace   = "FISSION_DEFAULT_NAMESPACE"
	envResourceNamespaces = "FISSION_RESOURCE_NAMESPACES"
	envFunctionNamespace  = "FISSION_FUNCTION_NAMESPACE"
	envBuilderNamespace   = "FISSION_BUILDER_NAMESPACE"
)

// readEnvironment fills in the static tenants and the pod namespaces.
func (c *Config) readEnvironment(getenv func(string) string) error {
	var first string
	for _, variable := range []struct {
		name  string
		value *string
	}{
		{envDefaultNamespace, &first},
		{envFunctionNamespace, &c.FunctionNamespace},
		{envBuilderNamespace, &c.BuilderNamespace},
	} {
		*variable.value = strings.TrimSpace(getenv(variable.name))
		if *variable.value == "" {
			continue
		}
		if err := checkName(*variable.value); err != nil {
			return fmt.Errorf("%s takes one namespace: %w", variable.name, err)
		}
	}

	var static []string
	for name := range strings.SplitSeq(first+","+getenv(envResourceNamespaces), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if err := checkName(name); err != nil {
			return fmt.Errorf("%s takes namespaces separated by commas: %w", envResourceNamespaces, err)
		}
		static = append(static, name)
	}
	if len(static) > 0 {
		slices.Sort(static)
		c.Static = slices.Compact(static)
	}
	return nil
}
