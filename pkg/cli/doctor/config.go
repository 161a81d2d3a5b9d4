package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// What the chart keeps in the ConfigMap that is named as the install.
const (
	chartConfigKey           = "config.yaml"
	annotationFissionVersion = "nsregistry.fission.io/fission-version"
	annotationRelease        = "meta.helm.sh/release-name"
)

// settings are what the install asks for.
type settings struct {
	config.Config
	// origin says where the config came from.
	origin string
	// chart is nil unless the chart's ConfigMap could be read.
	chart *helmRelease
}

// helmRelease is what the chart tells of itself.
type helmRelease struct {
	name           string
	subchart       bool
	fissionVersion fission.Version
}

func loadSettings(ctx context.Context, client kubernetes.Interface, options Options) (s settings, err error) {
	install := options.Install
	s.origin = fmt.Sprintf("ConfigMap %s/%s", install.Namespace, install.Name)
	configMap, readErr := client.CoreV1().ConfigMaps(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	if readErr == nil {
		// A chart that has no such annotation is for the oldest Fission.
		declared, _ := fission.ParseVersion(configMap.Annotations[annotationFissionVersion])
		s.chart = &helmRelease{
			name:           cmp.Or(configMap.Annotations[annotationRelease], install.Name),
			subchart:       configMap.Annotations[deployed.AnnotationSubchart] != "",
			fissionVersion: cmp.Or(declared, fission.Oldest),
		}
	}
	getenv := os.Getenv
	if options.Deployed != nil {
		getenv = options.Deployed.Getenv
	}
	switch {
	case options.ConfigFile != "":
		s.origin = options.ConfigFile
		s.Config, err = config.Load(options.ConfigFile, getenv)
		err = cli.Usage(err)
	case apierrors.IsForbidden(readErr):
		s.Config, s.origin = config.Default(), "the defaults: this kubeconfig may not read "+s.origin+", so pass --config for others"
	case apierrors.IsNotFound(readErr):
		s.Config, s.origin = config.Default(), "the defaults: there is no "+s.origin+", so pass --config for others"
	case readErr != nil:
		err = fmt.Errorf("cannot read %s: %w", s.origin, readErr)
	default:
		s.Config, err = config.Parse(s.origin, []byte(configMap.Data[chartConfigKey]), getenv)
	}
	return s, err
}
