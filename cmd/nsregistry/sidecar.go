package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/logging"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
)

const probeTimeout = 3 * time.Second

type sidecarOptions struct {
	sidecar    rules.Options
	kubeconfig string
	probe      bool
	logging    logging.Options
}

func newSidecarCommand() *cobra.Command {
	var options sidecarOptions
	cmd := &cobra.Command{
		Use:   "sidecar --component NAME --write-kubeconfig FILE",
		Short: "Follow the registry for a component that cannot be rebuilt",
		Long: `Serve the Kubernetes API on loopback to a component, whose KUBECONFIG names the
file that this writes. For it, "all namespaces" then means the tenants.

Fission's components and storagesvc also get the rules that their unchanged
binaries need. The registry is found by NSREGISTRY_ADDRESS, NSREGISTRY_CA_FILE
and NSREGISTRY_TOKEN_FILE.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.sidecar.Kubeconfig == "" {
				return usageError(errors.New("--write-kubeconfig is required: name the file that the component's KUBECONFIG names"))
			}
			if options.probe {
				ctx, cancel := context.WithTimeout(cmd.Context(), probeTimeout)
				defer cancel()
				return proxy.Probe(ctx, options.sidecar.Kubeconfig)
			}
			p, adapter, err := options.load(cmd.Context(), cmd.ErrOrStderr())
			if err != nil {
				return usageError(err)
			}
			setGCPercent(sidecarGCPercent)
			return p.Run(cmd.Context(), adapter)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.sidecar.Component, "component", "", "the component to subscribe as, or storagesvc")
	flags.StringVar(&options.sidecar.Kubeconfig, "write-kubeconfig", "", "the kubeconfig to write for the component; FILE.state is kept beside it")
	flags.StringVar(&options.sidecar.Listen, "listen", proxy.DefaultListen, "the loopback address to serve on")
	flags.StringVar(&options.sidecar.Instance, "instance", "", "the replica's name (default $"+proxy.EnvPodName+", or the host's name and the port)")
	flags.StringVar(&options.kubeconfig, "kubeconfig", "", "the kubeconfig for the API server (default the pod's ServiceAccount)")
	flags.Uint16Var(&options.sidecar.RouterPort, "router-port", 0, "where Fission's router listens in this pod, to check a tenant's routes before its ack")
	flags.BoolVar(&options.probe, "probe", false, "only check that a sidecar answers to --write-kubeconfig and has caught up, as a startup probe")
	options.logging.AddFlags(flags)
	return cmd
}

func (o sidecarOptions) load(ctx context.Context, logTo io.Writer) (*proxy.Proxy, proxy.Adapter, error) {
	if o.sidecar.Component == "" {
		return nil, nil, errors.New("--component is required: name one of the registry's components, or storagesvc")
	}
	log, err := logging.New(o.logging, logTo)
	if err != nil {
		return nil, nil, err
	}
	logging.CaptureLibraries(log)
	o.sidecar.Logger = slog.New(logr.ToSlogHandler(zapr.NewLogger(log)))
	o.sidecar.Instance = cmp.Or(o.sidecar.Instance, os.Getenv(proxy.EnvPodName))
	if o.sidecar.Upstream, err = o.upstream(); err != nil {
		return nil, nil, err
	}
	return rules.NewSidecar(ctx, o.sidecar)
}

// upstream ignores KUBECONFIG, which in a pod may name the sidecar itself.
func (o sidecarOptions) upstream() (*rest.Config, error) {
	if o.kubeconfig != "" {
		return kube.LoadConfig(o.kubeconfig)
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("%w: pass --kubeconfig, or run in a pod that mounts its ServiceAccount's token", err)
	}
	return config, nil
}
