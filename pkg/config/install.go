package config

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// An object is an install's own if it carries these three labels.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelTenant    = "nsregistry.fission.io/tenant"

	// ManagedBy is the value of LabelManagedBy.
	ManagedBy = "nsregistry"
)

// LabelSuspended takes a tenant from the components while it is "true", and keeps all else.
const LabelSuspended = "nsregistry.fission.io/suspended"

// Install identifies one installation of the registry. Two with different
// names and condition types can share a cluster.
type Install struct {
	// Name prefixes the names of roles and bindings, and marks objects as ours.
	Name string
	// Namespace is where the registry runs.
	Namespace string
	// FissionNamespace holds the components' ServiceAccounts.
	FissionNamespace string
	// ConditionType names the condition kept on each tenant's Namespace.
	ConditionType string
}

// DefaultInstall returns the install that the flags describe when none is given.
func DefaultInstall() Install {
	return Install{Name: "nsregistry", Namespace: "fission", FissionNamespace: "fission", ConditionType: "FissionReady"}
}

// AddFlags binds the fields to their flags and sets them to the defaults.
func (i *Install) AddFlags(flags *pflag.FlagSet) {
	def := DefaultInstall()
	flags.StringVar(&i.Name, "name", def.Name, "name of this install: the prefix of its roles and the instance label of its objects")
	flags.StringVar(&i.Namespace, "namespace", def.Namespace, "namespace that the registry runs in")
	flags.StringVar(&i.FissionNamespace, "fission-namespace", def.FissionNamespace, "namespace of the components' ServiceAccounts")
	flags.StringVar(&i.ConditionType, "condition-type", def.ConditionType, "type of the condition kept on each tenant's Namespace")
}

// Validate names the first flag whose value cannot work.
func (i Install) Validate() error {
	for _, flag := range []struct{ name, value string }{
		{"--name", i.Name}, {"--namespace", i.Namespace}, {"--fission-namespace", i.FissionNamespace},
	} {
		if err := checkName(flag.value); err != nil {
			return fmt.Errorf("%s: %w", flag.name, err)
		}
	}
	if len(validation.IsQualifiedName(i.ConditionType)) > 0 {
		return fmt.Errorf("--condition-type: %s is not a condition type; use a word such as FissionReady", quote(i.ConditionType))
	}
	switch corev1.NamespaceConditionType(i.ConditionType) {
	case corev1.NamespaceDeletionDiscoveryFailure, corev1.NamespaceDeletionContentFailure,
		corev1.NamespaceDeletionGVParsingFailure, corev1.NamespaceContentRemaining, corev1.NamespaceFinalizersRemaining:
		return fmt.Errorf("--condition-type: %s belongs to Kubernetes; use a word such as FissionReady", quote(i.ConditionType))
	}
	return nil
}

// Labels returns the labels that mark an object as this install's, made for the tenant.
func (i Install) Labels(tenant string) map[string]string {
	return map[string]string{LabelManagedBy: ManagedBy, LabelInstance: i.Name, LabelTenant: tenant}
}

// Selector returns the label selector for this install's objects.
func (i Install) Selector() string {
	return LabelManagedBy + "=" + ManagedBy + "," + LabelInstance + "=" + i.Name + "," + LabelTenant
}

// RoleName returns the name of the ClusterRole for fission.Fetcher, fission.Builder or a
// component, which is also the name of each RoleBinding to it.
func (i Install) RoleName(holder string) string {
	return i.Name + "-" + holder
}

// RoleNames returns every ClusterRole that the registry binds.
func (i Install) RoleNames(c Config) []string {
	names := []string{i.RoleName(fission.Fetcher), i.RoleName(fission.Builder)}
	for _, component := range c.Components {
		names = append(names, i.RoleName(component.Name))
	}
	return names
}

// checkName accepts what Kubernetes accepts as the name of a namespace.
func checkName(name string) error {
	if len(validation.IsDNS1123Label(name)) == 0 {
		return nil
	}
	fix := "use at most 63 lower-case letters, digits and inner dashes"
	tidied := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(strings.Trim(name, `"' `)))
	if len(validation.IsDNS1123Label(tidied)) == 0 {
		fix += ", such as " + quote(tidied)
	}
	return fmt.Errorf("%s is not a valid name; %s", quote(name), fix)
}
