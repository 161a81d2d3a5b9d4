package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show the summary and every component instance",
		Long:              "Show the summary, a row for each component instance or absent component, and what needs attention.",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	new(adminFlags).bind(cmd, func(ctx context.Context, admin *cli.Admin, _ []string) error {
		return admin.Status(ctx)
	})
	return cmd
}

func newListCommand() *cobra.Command {
	var options cli.ListOptions
	cmd := &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"get", "watch"},
		Short:      "List the namespaces that the registry knows",
		Example: `  nsregistry list --phase failed
  nsregistry list --watch`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&options.Phase, "phase", "", "only this `phase`: "+strings.Join(cli.Phases(), ", "))
	cmd.Flags().StringVar(&options.Source, "source", "", "only this `source`: "+strings.Join(cli.Sources(), ", "))
	cmd.Flags().BoolVarP(&options.Watch, "watch", "w", false, "go on to print each change")
	cmd.Flags().BoolVar(&options.NoHeaders, "no-headers", false, "leave out the table's header")
	completeFlag(cmd, "phase", oneOf(cli.Phases()...))
	completeFlag(cmd, "source", oneOf(cli.Sources()...))
	new(adminFlags).bind(cmd, func(ctx context.Context, admin *cli.Admin, _ []string) error {
		return admin.List(ctx, options)
	}, cli.FormatName)
	return cmd
}

func newDescribeCommand() *cobra.Command {
	var flags adminFlags
	cmd := &cobra.Command{
		Use:   "describe NAME",
		Short: "Say why a tenant is not served, or why its functions do not answer",
		Long: `Show a tenant's state, its URL prefix, its quota, and each function that cannot
answer, with the cause and the next step. A developer's rights in the tenant are
enough. One who may ask the registry also sees the state of each part.
For a namespace that is not a tenant, say why and how to change that, and exit 1.`,
		Example: "  nsregistry describe team-a",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one namespace name")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return flags.complete((*cli.Admin).CompleteNamespaces)(cmd, args, prefix)
		},
	}
	flags.asDeveloper = func(ctx context.Context, output cli.Output, args []string) error {
		return cli.DescribeAsDeveloper(ctx, flags.connection, output, args[0])
	}
	flags.bind(cmd, func(ctx context.Context, admin *cli.Admin, args []string) error {
		return admin.Describe(ctx, args[0])
	})
	return cmd
}

func newWaitCommand() *cobra.Command {
	var (
		flags   adminFlags
		options cli.WaitOptions
	)
	cmd := &cobra.Command{
		Use:   "wait (NAME... | --all)",
		Short: "Wait until namespaces are active",
		Long: `Wait until namespaces are active, through failures that are retried and through a
restart of the registry. On a timeout, name what each still lacks, and exit 1.`,
		Example: `  kubectl label namespace team-a fission.io/managed=true && nsregistry wait team-a
  nsregistry wait --all --timeout 5m
  nsregistry wait team-a --for removed --timeout 10m`,
		ValidArgsFunction: flags.complete((*cli.Admin).CompleteNamespaces),
	}
	cmd.Flags().BoolVar(&options.All, "all", false, "every namespace that is on its way to that phase")
	cmd.Flags().StringVar(&options.For, "for", cli.ForActive, "the `phase` to wait for: active, suspended or removed")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", time.Minute, "how long to wait; 0 checks once")
	completeFlag(cmd, "for", oneOf(cli.ForActive, cli.ForSuspended, cli.ForRemoved))
	completeFlag(cmd, "timeout", cobra.NoFileCompletions)
	flags.bind(cmd, func(ctx context.Context, admin *cli.Admin, args []string) error {
		options.Names = args
		return admin.Wait(ctx, options)
	})
	return cmd
}
