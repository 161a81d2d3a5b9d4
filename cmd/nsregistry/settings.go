package main

import (
	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// settingsFlags are the flags of the commands that need only the install's [remote.Settings].
type settingsFlags struct {
	kubeconfig cli.Kubeconfig
	install    remote.Target
}

func (f *settingsFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	addKubeconfigFlags(cmd, &f.kubeconfig)
	cmd.Flags().StringVarP(&f.install.Namespace, "namespace", "n", "", "`namespace` that Fission or the registry runs in, if not fission")
	cmd.Flags().StringVar(&f.install.Name, "name", "", "`name` of the install, if not nsregistry")
	completeFlag(cmd, "namespace", cobra.NoFileCompletions)
	completeFlag(cmd, "name", cobra.NoFileCompletions)
}

func (f *settingsFlags) load() (*remote.Cluster, error) {
	if err := f.install.Validate(); err != nil {
		return nil, usageError(err)
	}
	return f.kubeconfig.Load()
}
