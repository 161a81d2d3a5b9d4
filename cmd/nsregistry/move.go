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

func newReplaceSidecarsCommand() *cobra.Command {
	return bindSteps(&cobra.Command{
		Use:   "replace-sidecars",
		Short: "Replace Fission's pods whose sidecar is of another version",
		Long: `After an upgrade of the registry, replace the pods of Fission that still run another
version of the sidecar, in an order that loses no call. It can be stopped at any
moment, and run again.`,
	}, &move.Options{}, (*move.Mover).ReplaceSidecars)
}

type direction func(*move.Mover, context.Context) (move.Result, error)

// bindMove is for the directions that change which namespaces Fission serves.
func bindMove(cmd *cobra.Command, take direction) *cobra.Command {
	var options move.Options
	cmd.Flags().StringSliceVar(&options.Leave, "leave", nil, "`namespaces` with Fission's objects that may be left unserved")
	return bindSteps(cmd, &options, take)
}

func bindSteps(cmd *cobra.Command, options *move.Options, take direction) *cobra.Command {
	var flags clusterFlags
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list the steps up to the next command that you must run")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Minute, "how long to wait at each step")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, _, err := flags.find(cmd.Context())
		if err != nil {
			return err
		}
		options.Install, options.Kubeconfig = flags.install, flags.kubeconfig
		mover, err := move.New(cluster, *options, cli.NewTerminal(cmd.ErrOrStderr()))
		if err != nil {
			return usageError(err)
		}
		result, err := take(mover, cmd.Context())
		if err != nil {
			return cli.ExplainCluster(err)
		}
		return flags.print(cmd, result)
	}
	return cmd
}
