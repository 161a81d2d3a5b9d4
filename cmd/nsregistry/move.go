package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/move"
)

func newMigrateCommand() *cobra.Command {
	return bindMove(&cobra.Command{
		Use:   "migrate",
		Short: "Move a running Fission to the registry",
		Long: `Move a Fission that has a static list of namespaces, or its own dynamic tenancy, to
the registry. Each run looks at the cluster, takes the steps that need no Helm, and
prints the next Helm command. Run that, and then migrate again, until it is done.
It can be stopped at any moment.`,
	}, (*move.Mover).Migrate)
}

func newEjectCommand() *cobra.Command {
	return bindMove(&cobra.Command{
		Use:   "eject",
		Short: "Move Fission back to a static list of namespaces",
		Long: `Leave a Fission that serves the same namespaces without the registry. Each run looks
at the cluster, takes the steps that need no Helm, and prints the next Helm command.
Run that, and then eject again, until it is done. It can be stopped at any moment.`,
	}, (*move.Mover).Eject)
}

func bindMove(cmd *cobra.Command, direction func(*move.Mover, context.Context) (move.Result, error)) *cobra.Command {
	var (
		flags   clusterFlags
		options move.Options
	)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list the steps up to the next Helm command")
	cmd.Flags().StringSliceVar(&options.Leave, "leave", nil, "`namespaces` with Fission's objects that may be left unserved")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Minute, "how long to wait at each step")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, _, err := flags.find(cmd.Context())
		if err != nil {
			return err
		}
		options.Install, options.Kubeconfig = flags.install, flags.kubeconfig
		mover, err := move.New(cluster, options, cli.NewTerminal(cmd.ErrOrStderr()))
		if err != nil {
			return usageError(err)
		}
		result, err := direction(mover, cmd.Context())
		if err != nil {
			return cli.ExplainCluster(err)
		}
		return flags.print(cmd, result)
	}
	return cmd
}
