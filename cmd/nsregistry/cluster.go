package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

// clusterFlags are the flags of the commands that need no running registry.
type clusterFlags struct {
	kubeconfig cli.Kubeconfig
	install    config.Install
	format     cli.Format
	// installFlags tells a flag that was given from its default.
	installFlags *pflag.FlagSet
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	cmd.Flags().SortFlags = false
	addOutputFlag(cmd, &f.format)
	addKubeconfigFlags(cmd, &f.kubeconfig)
	f.installFlags = &pflag.FlagSet{}
	f.install.AddFlags(f.installFlags)
	f.installFlags.Lookup("namespace").Shorthand = "n"
	cmd.Flags().AddFlagSet(f.installFlags)
}

func addKubeconfigFlags(cmd *cobra.Command, kubeconfig *cli.Kubeconfig) {
	kubeconfig.AddFlags(cmd.Flags())
	completeFlag(cmd, "context", func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return kubeconfig.Contexts(), cobra.ShellCompDirectiveNoFileComp
	})
}

// load takes f.install as the flags and their defaults give it.
func (f *clusterFlags) load() (*rest.Config, error) {
	cluster, err := f.open()
	if err != nil {
		return nil, err
	}
	return cluster.Config, nil
}

// find is load, but completes f.install from the chart's Deployment. A flag that
// was given wins. The install is nil if there is none, or none that the user may read.
func (f *clusterFlags) find(ctx context.Context) (*remote.Cluster, *remote.Install, error) {
	cluster, err := f.open()
	if err != nil {
		return nil, nil, err
	}
	var target remote.Target
	if f.installFlags.Changed("namespace") {
		target.Namespace = f.install.Namespace
	}
	if f.installFlags.Changed("name") {
		target.Name = f.install.Name
	}
	found, err := cluster.Find(ctx, target)
	if errors.As(err, new(remote.NotFoundError)) || errors.As(err, new(*remote.RefusedError)) {
		return cluster, nil, nil
	} else if err != nil {
		return nil, nil, cli.ExplainCluster(err)
	}
	f.install.Name, f.install.Namespace = found.Name, found.Namespace
	if !f.installFlags.Changed("fission-namespace") {
		f.install.FissionNamespace = found.FissionNamespace
	}
	if !f.installFlags.Changed("condition-type") {
		f.install.ConditionType = found.ConditionType
	}
	return cluster, found, nil
}

func (f *clusterFlags) open() (*remote.Cluster, error) {
	if err := f.install.Validate(); err != nil {
		return nil, usageError(err)
	}
	return f.kubeconfig.Load()
}

// printable is a command's result, which also marshals to JSON.
type printable interface{ Print(*cli.Terminal) error }

// print writes a result in the format that --output asks for.
func (f *clusterFlags) print(cmd *cobra.Command, result printable) error {
	out := cli.NewTerminal(cmd.OutOrStdout())
	if f.format.Structured() {
		return out.Document(f.format, result)
	}
	return result.Print(out)
}
