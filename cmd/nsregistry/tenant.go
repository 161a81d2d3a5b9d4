package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

// Both outlast the default --removal-timeout, for which a lost component may delay a removal.
const (
	suspendTimeout  = 6 * time.Minute
	offboardTimeout = 7 * time.Minute
)

// tenantCommand is a command that labels Namespaces and waits for the registry to follow.
type tenantCommand struct {
	run      func(*cli.Admin, context.Context, cli.TenantOptions) error
	complete adminSource
	timeout  time.Duration
	// labelUsage is the help of --label, or empty if the command has no such flag.
	labelUsage string
}

func newTenantCommands() []*cobra.Command {
	return []*cobra.Command{
		tenantCommand{
			run: (*cli.Admin).Onboard, complete: (*cli.Admin).CompleteNonTenants, timeout: 2 * time.Minute,
			labelUsage: "a further `KEY=VALUE` to set, or KEY- to remove; may be repeated",
		}.bind(&cobra.Command{
			Use:        "onboard NAME...",
			SuggestFor: []string{"add", "create"},
			Short:      "Make namespaces tenants, and wait until they are active",
			Long: `Create each namespace unless it exists, give it the labels that the registry's
selector needs, and wait until it is active. Namespaces are written as the kubeconfig's user.`,
			Example: `  nsregistry onboard team-a
  nsregistry onboard team-b team-c --label tier=large --dry-run`,
		}),
		tenantCommand{
			run: (*cli.Admin).Offboard, complete: (*cli.Admin).CompleteNamespaces, timeout: offboardTimeout,
			labelUsage: "the `KEY-` or KEY=VALUE that takes it out of the selector, if several could",
		}.bind(&cobra.Command{
			Use:        "offboard NAME...",
			SuggestFor: []string{"remove", "delete"},
			Short:      "Stop serving tenants, and revoke their access",
			Long: `Change a label so that the registry's selector no longer matches, and wait until each
tenant is removed. Its functions stop. The namespace, its Functions and its Packages stay.`,
			Example: "  nsregistry offboard team-a --dry-run",
		}),
		tenantCommand{run: (*cli.Admin).Suspend, complete: (*cli.Admin).CompleteNamespaces, timeout: suspendTimeout}.bind(&cobra.Command{
			Use:        "suspend NAME...",
			SuggestFor: []string{"pause"},
			Short:      "Stop serving tenants at once, and keep their objects",
			Long: `Set the label nsregistry.fission.io/suspended=true, and wait until each tenant is
suspended. Its functions stop with no grace. Its access, quota and data stay.`,
			Example: "  nsregistry suspend team-a",
		}),
		tenantCommand{run: (*cli.Admin).Resume, complete: (*cli.Admin).CompleteSuspended, timeout: 2 * time.Minute}.bind(&cobra.Command{
			Use:     "resume NAME...",
			Short:   "Serve suspended tenants again",
			Long:    "Remove the label nsregistry.fission.io/suspended, and wait until each tenant is active.",
			Example: "  nsregistry resume team-a",
		}),
	}
}

func (c tenantCommand) bind(cmd *cobra.Command) *cobra.Command {
	var (
		flags   adminFlags
		options cli.TenantOptions
	)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("give at least one namespace name")
		}
		return nil
	}
	cmd.ValidArgsFunction = flags.complete(c.complete)
	if c.labelUsage != "" {
		cmd.Flags().StringSliceVar(&options.Labels, "label", nil, c.labelUsage)
		completeFlag(cmd, "label", cobra.NoFileCompletions)
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only say what would change, and what that does to the workloads")
	cmd.Flags().BoolVar(&options.Wait, "wait", true, "wait for the registry to follow")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", c.timeout, "how long to wait")
	completeFlag(cmd, "timeout", cobra.NoFileCompletions)
	flags.bind(cmd, func(ctx context.Context, admin *cli.Admin, args []string) error {
		options.Names = args
		return c.run(admin, ctx, options)
	})
	return cmd
}
