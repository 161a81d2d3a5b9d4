package main

import (
	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/cleanup"
)

func newCleanupCommand() *cobra.Command {
	var (
		flags   clusterFlags
		confirm bool
	)
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "List, or delete, all that the registry made in the cluster",
		Long: `List the objects, Namespace conditions and Lease that one install of the registry has
made, templates and copies too. With --confirm, delete them, unless the registry is still
running or Fission still uses them. Namespaces, their labels, and all that others made stay
as they are.`,
		Example: `  helm -n fission uninstall nsregistry --wait
  nsregistry cleanup
  nsregistry cleanup --confirm`,
	}
	cmd.Flags().BoolVar(&confirm, "confirm", false, "delete; without this, only list")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := flags.load()
		if err != nil {
			return err
		}
		cleaner, err := cleanup.New(cluster, flags.install)
		if err != nil {
			return usageError(err)
		}
		output := cli.Output{Format: flags.format, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
		return cli.ExplainCluster(cleaner.Run(cmd.Context(), output, confirm))
	}
	return cmd
}
