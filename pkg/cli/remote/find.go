package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// What the chart gives every install.
const (
	chartSelector = "app.kubernetes.io/name=nsregistry"
	configKey     = "config.yaml"
)

// Target narrows the search for an install. An empty field matches any.
type Target struct{ Namespace, Name string }

// Validate names the flag whose value cannot work.
func (t Target) Validate() error {
	for flag, value := range map[string]string{"--namespace": t.Namespace, "--name": t.Name} {
		if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
			return fmt.Errorf("%s: %q is not a valid name; use up to 63 lower-case letters, digits and inner hyphens", flag, value)
		}
	}
	return nil
}

// Install is a Helm release of the chart, as its Deployment describes it.
type Install struct {
	config.Install
	cluster   *Cluster
	container corev1.Container
}

// NotFoundError says that no install matches a Target.
type NotFoundError struct{ Target }

func (e NotFoundError) Error() string {
	message := "found no install of nsregistry"
	if e.Name != "" {
		message += fmt.Sprintf(" named %q", e.Name)
	}
	if e.Namespace != "" {
		return message + fmt.Sprintf(" in the namespace %q", e.Namespace)
	}
	return message + " in this cluster"
}

// AmbiguousError lists the installs that match a Target equally well.
type AmbiguousError struct{ Matches []Target }

func (e AmbiguousError) Error() string {
	return fmt.Sprintf("found %d installs of nsregistry", len(e.Matches))
}

// Find returns the one install that matches. Of several, the one with the
// default name and namespace wins. A user who may not list Deployments finds
// only an install with the given or the default name, in the given, the default
// or the context's namespace.
func (c *Cluster) Find(ctx context.Context, target Target) (*Install, error) {
	list, err := c.Client.AppsV1().Deployments(target.Namespace).List(ctx, metav1.ListOptions{LabelSelector: chartSelector})
	if apierrors.IsForbidden(err) {
		return c.findByName(ctx, target)
	} else if err != nil {
		return nil, fmt.Errorf("cannot look for the install: %w", err)
	}
	var found []*Install
	for i := range list.Items {
		if install := c.installOf(&list.Items[i]); install != nil && (target.Name == "" || target.Name == install.Name) {
			found = append(found, install)
		}
	}
	if len(found) == 0 {
		return nil, NotFoundError{target}
	}
	var ambiguous AmbiguousError
	for _, install := range found {
		match := Target{Namespace: install.Namespace, Name: install.Name}
		if len(found) == 1 || match == target.orDefault() {
			return install, nil
		}
		ambiguous.Matches = append(ambiguous.Matches, match)
	}
	return nil, ambiguous
}

func (t Target) orDefault() Target {
	defaults := config.DefaultInstall()
	return Target{Namespace: cmp.Or(t.Namespace, defaults.Namespace), Name: cmp.Or(t.Name, defaults.Name)}
}

func (c *Cluster) findByName(ctx context.Context, target Target) (*Install, error) {
	likeliest := target.orDefault()
	var failure error
	for _, namespace := range slices.Compact([]string{likeliest.Namespace, cmp.Or(target.Namespace, c.namespace)}) {
		deployment, err := c.Client.AppsV1().Deployments(namespace).Get(ctx, likeliest.Name, metav1.GetOptions{})
		if err == nil {
			if install := c.installOf(deployment); install != nil {
				return install, nil
			}
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil || apierrors.IsNotFound(failure) {
		return nil, NotFoundError{likeliest}
	}
	needed := kube.Permission{Verb: "get", Group: appsv1.GroupName, Resource: "deployments", Name: likeliest.Name}
	return nil, c.Explain(ctx, failure, needed, Viewer.grant(likeliest.Name, likeliest.Namespace))
}

// installOf returns nil for a Deployment that does not run a registry.
func (c *Cluster) installOf(deployment *appsv1.Deployment) *Install {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if !slices.Contains(container.Args, "serve") {
			continue
		}
		install, defaults := &Install{cluster: c, container: container}, config.DefaultInstall()
		install.Install = config.Install{
			Name:             deployment.Name,
			Namespace:        deployment.Namespace,
			FissionNamespace: cmp.Or(install.Flag("fission-namespace"), defaults.FissionNamespace),
			ConditionType:    cmp.Or(install.Flag("condition-type"), defaults.ConditionType),
		}
		return install
	}
	return nil
}

// Flag returns the value that the registry is given for a flag, or "".
func (i *Install) Flag(name string) (value string) {
	args := i.container.Args
	for at, arg := range args {
		if given, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			value = given
		} else if arg == "--"+name && at+1 < len(args) {
			value = args[at+1]
		}
	}
	return value
}

// Getenv returns the literal value that the registry is given for a variable, or "".
func (i *Install) Getenv(name string) (value string) {
	for _, variable := range i.container.Env {
		if variable.Name == name {
			value = variable.Value
		}
	}
	return value
}

// LoadConfig reads the registry's config from the chart's ConfigMap, and its variables through getenv.
func (i *Install) LoadConfig(ctx context.Context, getenv func(string) string) (config.Config, error) {
	origin := fmt.Sprintf("ConfigMap %s/%s", i.Namespace, i.Name)
	configMap, err := i.cluster.Client.CoreV1().ConfigMaps(i.Namespace).Get(ctx, i.Name, metav1.GetOptions{})
	if err != nil {
		return config.Config{}, fmt.Errorf("cannot read %s: %w", origin, err)
	}
	return config.Parse(origin, []byte(configMap.Data[configKey]), getenv)
}
