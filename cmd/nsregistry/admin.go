package main

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// completionTimeout keeps a registry that does not answer from freezing the shell.
const completionTimeout = 3 * time.Second

// adminFlags are the flags of every command that talks to a registry.
type adminFlags struct {
	connection cli.Connection
	format     cli.Format
	// acts reports whether the command needs the operator's account. Nil means never.
	acts func() bool
	// asDeveloper, if set, runs instead for one who may not ask the registry.
	asDeveloper func(ctx context.Context, output cli.Output, args []string) error
}

type (
	adminAction func(ctx context.Context, admin *cli.Admin, args []string) error
	adminSource func(*cli.Admin, context.Context) ([]string, error)
)

// bind makes cmd an admin command that runs action.
func (f *adminFlags) bind(cmd *cobra.Command, action adminAction, moreFormats ...cli.Format) {
	cmd.Flags().SortFlags = false
	addOutputFlag(cmd, &f.format, moreFormats...)
	addKubeconfigFlags(cmd, &f.connection.Kubeconfig)
	f.connection.AddFlags(cmd.Flags())
	f.connection.Account = remote.Viewer
	for _, name := range []string{"namespace", "name", "address", "server-name", "request-timeout"} {
		completeFlag(cmd, name, cobra.NoFileCompletions)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.acts != nil && f.acts() {
			f.connection.Account = remote.Operator
		}
		output := cli.Output{
			Format: f.format, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			Invocation: cli.Invocation{Program: cmd.Root().DisplayName()},
		}
		admin, err := cli.Connect(cmd.Context(), f.connection, output)
		if f.asDeveloper != nil && cli.MayNotAskRegistry(err) {
			return f.asDeveloper(cmd.Context(), output, args)
		} else if err != nil {
			return err
		}
		defer admin.Close()
		return action(cmd.Context(), admin, args)
	}
}

// complete offers what source gets from the registry, but for the arguments already given.
func (f *adminFlags) complete(source adminSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		admin, err := cli.Connect(ctx, f.connection, cli.Output{Stdout: io.Discard, Stderr: io.Discard})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer admin.Close()
		// A shell has no place for an error; running the command will show it.
		choices, _ := source(admin, ctx)
		return slices.DeleteFunc(choices, func(choice string) bool {
			name, _, _ := strings.Cut(choice, "\t")
			return !strings.HasPrefix(name, prefix) || slices.Contains(args, name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func addOutputFlag(cmd *cobra.Command, format *cli.Format, more ...cli.Format) {
	flag := cli.FormatFlag{Format: format, Offered: append([]cli.Format{cli.FormatJSON, cli.FormatYAML}, more...)}
	cmd.Flags().VarP(flag, "output", "o", "print for programs: "+strings.Join(flag.Choices(), ", "))
	completeFlag(cmd, "output", oneOf(flag.Choices()...))
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	// It fails only for a flag that does not exist or has a completion already.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}
