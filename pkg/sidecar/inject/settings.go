// Package inject adds to the pods of Fission's components what they need to
// follow the registry, since Fission's chart has no value for it. The webhook
// and `nsregistry inject` make the same change.
package inject

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// Mode is how a component follows the registry.
type Mode string

const (
	// Sidecar runs `nsregistry sidecar` beside a stock component.
	Sidecar Mode = "sidecar"
	// Embedded gives the address, CA and token to a component built with the client.
	Embedded Mode = "embedded"
)

// CAKind is the kind of the object in Fission's namespace that holds the CA.
type CAKind string

// The chart writes a ConfigMap, but cert-manager can only write a Secret.
const (
	CAInConfigMap CAKind = "configMap"
	CAInSecret    CAKind = "secret"
)

// Settings say which pods are injected, and with what.
type Settings struct {
	Install config.Install
	Mode    Mode
	// Components maps the name of a ServiceAccount to its component.
	Components map[string]string
	CAKind     CAKind

	// The rest concern only the sidecar's container.
	Image       string
	PullPolicy  corev1.PullPolicy
	PullSecrets []string
	Resources   corev1.ResourceRequirements
}

// Flags are Settings as a command line gives them. Their defaults are the chart's.
type Flags struct {
	prefix                          string
	mode, caKind, image, pullPolicy string
	components, pullSecrets         []string
	requests, limits                []string
}

// AddTo defines the flags, with a prefix before each name.
func (f *Flags) AddTo(flags *pflag.FlagSet, prefix, defaultImage string) {
	f.prefix = "--" + prefix
	flags.StringVar(&f.mode, prefix+"mode", string(Sidecar), "sidecar for stock Fission, or embedded for one built with the client")
	flags.StringSliceVar(&f.components, prefix+"components", defaultComponents(),
		"components to inject, each NAME, or NAME=ACCOUNT if its ServiceAccount is not fission-NAME")
	flags.StringVar(&f.caKind, prefix+"ca-kind", string(CAInConfigMap), "configMap, or secret if cert-manager provides the CA")
	flags.StringVar(&f.image, prefix+"image", defaultImage, "image of the sidecar")
	flags.StringVar(&f.pullPolicy, prefix+"image-pull-policy", string(corev1.PullIfNotPresent), "pull policy of that image")
	flags.StringSliceVar(&f.pullSecrets, prefix+"image-pull-secrets", nil, "Secrets in Fission's namespace to pull that image with")
	flags.StringSliceVar(&f.requests, prefix+"requests", []string{"cpu=20m", "memory=112Mi"}, "resource requests of the sidecar")
	flags.StringSliceVar(&f.limits, prefix+"limits", nil, "resource limits of the sidecar, such as memory=256Mi")
}

// Settings checks the flags, and names the first that cannot work.
func (f *Flags) Settings(install config.Install) (Settings, error) {
	s := Settings{
		Install: install, Mode: Mode(f.mode), CAKind: CAKind(f.caKind),
		Image: f.image, PullPolicy: corev1.PullPolicy(f.pullPolicy), PullSecrets: f.pullSecrets,
	}
	var componentsErr, requestsErr, limitsErr error
	s.Components, componentsErr = parseComponents(f.components)
	s.Resources.Requests, requestsErr = parseResources(f.requests)
	s.Resources.Limits, limitsErr = parseResources(f.limits)
	for _, flag := range []struct {
		name string
		err  error
	}{
		{"mode", oneOf(s.Mode, Sidecar, Embedded)},
		{"components", componentsErr},
		{"ca-kind", oneOf(s.CAKind, CAInConfigMap, CAInSecret)},
		{"image", checkImage(s.Image)},
		{"image-pull-policy", oneOf(s.PullPolicy, corev1.PullIfNotPresent, corev1.PullAlways, corev1.PullNever)},
		{"image-pull-secrets", checkSecretNames(s.PullSecrets)},
		{"requests", requestsErr},
		{"limits", limitsErr},
		{"limits", checkLimits(s.Resources)},
	} {
		if flag.err != nil {
			return Settings{}, fmt.Errorf("%s%s: %w", f.prefix, flag.name, flag.err)
		}
	}
	return s, nil
}

func oneOf[T ~string](value T, known ...T) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("%q is unknown; use one of %q", value, known)
}

func checkImage(image string) error {
	if image == "" || strings.ContainsFunc(image, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%q is no image; use REPOSITORY:TAG", image)
	}
	return nil
}

func checkSecretNames(names []string) error {
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%q cannot name a Secret; use lower-case letters, digits, dots and dashes", name)
		}
	}
	return nil
}

func checkLimits(resources corev1.ResourceRequirements) error {
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		if limit, request := resources.Limits[name], resources.Requests[name]; limit.Cmp(request) < 0 {
			return fmt.Errorf("%s=%s is below the request of %s; raise it, or lower the request", name, &limit, &request)
		}
	}
	return nil
}

func defaultComponents() (names []string) {
	for _, component := range config.Default().Components {
		names = append(names, component.Name)
	}
	return append(names, fission.StorageService)
}

func parseComponents(entries []string) (map[string]string, error) {
	if len(entries) == 0 {
		return nil, errors.New("name at least one, such as executor")
	}
	components := map[string]string{}
	for _, entry := range entries {
		name, account, found := strings.Cut(entry, "=")
		if !found {
			account = fission.Account(name)
		}
		if len(validation.IsDNS1123Label(name)) > 0 || len(validation.IsDNS1123Subdomain(account)) > 0 {
			return nil, fmt.Errorf("%q is not NAME or NAME=ACCOUNT, in lower-case letters, digits and dashes", entry)
		}
		if other, taken := components[account]; taken && other != name {
			return nil, fmt.Errorf("%s and %s share the ServiceAccount %s, so their pods look alike; give each its own", other, name, account)
		}
		components[account] = name
	}
	return components, nil
}

func parseResources(entries []string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for _, entry := range entries {
		name, amount, _ := strings.Cut(entry, "=")
		quantity, err := resource.ParseQuantity(amount)
		if err != nil || quantity.Sign() < 0 {
			return nil, fmt.Errorf("%q is not RESOURCE=QUANTITY, such as memory=64Mi", entry)
		}
		if err := oneOf(corev1.ResourceName(name), corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage); err != nil {
			return nil, err
		}
		list[corev1.ResourceName(name)] = quantity
	}
	return list, nil
}
