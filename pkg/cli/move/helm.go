package move

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const (
	// chartFolder is relative to a checkout, since the chart is not published.
	chartFolder = "deploy/helm/nsregistry"

	annotationHelmRelease          = "meta.helm.sh/release-name"
	annotationHelmReleaseNamespace = "meta.helm.sh/release-namespace"
	// With the value "keep", Helm does not delete an object that has left its Helm release.
	annotationResourcePolicy = "helm.sh/resource-policy"
)

func helmReleaseOf(object metav1.Object) string {
	return object.GetAnnotations()[annotationHelmRelease]
}

// helm returns a command that works with Helm 3 and Helm 4, and reaches the same cluster.
func (m *Mover) helm(args ...string) string {
	return command("helm", args, [][2]string{{"--kubeconfig", m.options.Kubeconfig.File}, {"--kube-context", m.options.Kubeconfig.Context}})
}

// command adds those of the flags that have a value.
func command(program string, args []string, flags [][2]string) string {
	for _, flag := range flags {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	for _, arg := range args {
		program += " " + remote.ShellQuote(arg)
	}
	return program
}

// upgradeFission keeps Fission's version and all of its other values.
func (m *Mover) upgradeFission(values, additionalNamespaces []string) string {
	args := []string{
		"upgrade", helmReleaseOf(m.executor), fission.Chart, "--repo", fission.ChartRepository, "--version", m.executor.ChartVersion(),
		"-n", m.executor.Namespace, "--reuse-values",
	}
	if len(values) > 0 {
		args = append(args, "--set", strings.Join(values, ","))
	}
	// --set has no way to write an empty list, and would take a name of digits for a number.
	list := "[]"
	if len(additionalNamespaces) > 0 {
		list = `["` + strings.Join(additionalNamespaces, `","`) + `"]`
	}
	return m.helm(append(args, "--set-json", "additionalFissionNamespaces="+list)...)
}

// installRegistry gives our chart the values that fit the running Fission.
func (m *Mover) installRegistry() string {
	install, defaults := m.options.Install, config.DefaultInstall()
	version, _ := m.executor.Version()
	values := []string{"fission.version=" + version.String()}
	set := func(key, value, byDefault string) {
		if value != byDefault {
			values = append(values, key+"="+value)
		}
	}
	set("fissionNamespace", install.FissionNamespace, defaults.FissionNamespace)
	set("conditionType", install.ConditionType, defaults.ConditionType)
	set("staticNamespaces", "{"+strings.Join(m.config.Static, ",")+"}", "{"+config.DefaultTenant+"}")
	set("functionNamespace", m.executor.Env(fission.EnvFunctionNamespace).Value, "")
	set("builderNamespace", m.executor.Env(fission.EnvBuilderNamespace).Value, "")
	set("fission.internalAuth.enabled", fmt.Sprint(m.executor.Signs()), "true")
	for _, component := range fission.Components {
		// KEDA's connectors do not sign their calls, so they cannot work under internalAuth.
		works := component.Name != fission.KEDA || !m.executor.Signs()
		_, runs := m.components.RunningAs(fission.Account(component.Name))
		set("components."+component.Name+".enabled", fmt.Sprint(runs && works), fmt.Sprint(component.Required || component.Default))
	}
	return m.helm("install", install.Name, chartFolder, "-n", install.Namespace, "--create-namespace", "--set", strings.Join(values, ","))
}

// registryHelmRelease returns the name of the Helm release that contains the registry, and nothing else.
func (m *Mover) registryHelmRelease(ctx context.Context) (string, error) {
	install := m.options.Install
	configMap, err := m.cluster.Client.CoreV1().ConfigMaps(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("cannot read the registry's ConfigMap: %w", err)
	}
	if helmReleaseOf(configMap) == "" || configMap.Annotations[deployed.AnnotationSubchart] != "" {
		return "", errNoHelmRelease
	}
	return helmReleaseOf(configMap), nil
}

var errNoHelmRelease = errors.New("the registry is no Helm release of its own")
