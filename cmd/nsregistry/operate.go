package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

func newResyncCommand() *cobra.Command {
	var (
		flags   adminFlags
		options cli.ResyncOptions
	)
	cmd := &cobra.Command{
		Use:        "resync (NAME... | --all)",
		SuggestFor: []string{"retry", "sync"},
		Short:      "Retry now, without waiting for a backoff",
		Long: `Provision namespaces again and send them to the components again, now. The command
returns once the registry has the request; use wait for the outcome.`,
		Example: `  nsregistry resync team-a
  nsregistry resync --all --component router`,
		ValidArgsFunction: flags.complete((*cli.Admin).CompleteNamespaces),
	}
	flags.acts = func() bool { return true }
	cmd.Flags().BoolVar(&options.All, "all", false, "every namespace")
	cmd.Flags().StringVar(&options.Component, "component", "", "only the component of this `name`, and no provisioning")
	completeFlag(cmd, "component", flags.complete((*cli.Admin).CompleteComponents))
	flags.bind(cmd, func(ctx context.Context, admin *cli.Admin, args []string) error {
		options.Names = args
		return admin.Resync(ctx, options)
	})
	return cmd
}

func newApproveRemovalsCommand() *cobra.Command {
	var (
		flags   adminFlags
		options cli.ApproveOptions
	)
	cmd := &cobra.Command{
		Use:   "approve-removals (NAME... | --all)",
		Short: "Let held removals, suspensions and deletions go ahead",
		Long: `Show what is held for each namespace and what approving it does, then approve it.
If a name is not held, none is approved.`,
		Example: `  nsregistry approve-removals --all --dry-run
  nsregistry approve-removals team-a team-b
  nsregistry approve-removals --all --confirm`,
		ValidArgsFunction: flags.complete((*cli.Admin).CompleteHeld),
	}
	flags.acts = func() bool { return !options.DryRun }
	cmd.Flags().BoolVar(&options.All, "all", false, "every held namespace; asks first")
	cmd.Flags().BoolVar(&options.Confirm, "confirm", false, "with --all, do not ask")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only show what would be approved")
	flags.bind(cmd, func(ctx context.Context, admin *cli.Admin, args []string) error {
		options.Names = args
		if term.IsTerminal(int(os.Stdin.Fd())) {
			options.Answers = os.Stdin
		}
		return admin.ApproveRemovals(ctx, options)
	})
	return cmd
}
