package doctor

import (
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// chartConfigKey is where the chart keeps the config file, in a ConfigMap named as the install.
const chartConfigKey = "config.yaml"

// loadConfig returns the config, whose components decide the roles and accounts
// to check, and says where it came from.
func loadConfig(ctx context.Context, client kubernetes.Interface, options Options) (cfg config.Config, origin string, err error) {
	if options.ConfigFile != "" {
		cfg, err = config.Load(options.ConfigFile, os.Getenv)
		return cfg, options.ConfigFile, cli.Usage(err)
	}
	origin = fmt.Sprintf("ConfigMap %s/%s", options.Install.Namespace, options.Install.Name)
	configMap, err := client.CoreV1().ConfigMaps(options.Install.Namespace).Get(ctx, options.Install.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return config.Default(), "the defaults: this kubeconfig may not read " + origin + ", so pass --config for others", nil
	case apierrors.IsNotFound(err):
		return config.Default(), "the defaults: there is no " + origin + ", so pass --config for others", nil
	case err != nil:
		return cfg, origin, fmt.Errorf("cannot read %s: %w", origin, err)
	}
	cfg, err = config.Parse(origin, []byte(configMap.Data[chartConfigKey]), os.Getenv)
	return cfg, origin, err
}
