package main

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// clusterRequestTimeout is the API server's own limit for a request.
const clusterRequestTimeout = time.Minute

// clusterFlags are the flags of doctor and cleanup, which need no running registry.
type clusterFlags struct {
	kubeconfig string
	install    config.Install
	format     cli.Format
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	cmd.GroupID = groupCluster
	cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	cmd.Flags().SortFlags = false
	addOutputFlag(cmd, &f.format)
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file`; else $KUBECONFIG, ~/.kube/config or the pod's account")
	f.install.AddFlags(cmd.Flags())
}

func (f *clusterFlags) load() (*rest.Config, error) {
	if err := f.install.Validate(); err != nil {
		return nil, usageError(err)
	}
	cluster, err := kube.LoadConfig(f.kubeconfig)
	if err != nil {
		return nil, usageError(err)
	}
	cluster.Timeout = clusterRequestTimeout
	return cluster, nil
}
