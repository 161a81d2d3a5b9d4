package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nsregistry",
		Short: "A namespace registry for Fission",
		Long: `nsregistry provisions each labelled namespace, hands it to Fission's components,
and says when, or why not, they all serve it.

Exit codes: 0 for success, 1 for a state that is not as asked, 2 for bad usage
or no connection.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "For a tenant's developers:", newExecCommand(), newDescribeCommand())
	addGroup(root, "For on-call:", newStatusCommand(), newTopCommand(), newListCommand(), newResyncCommand(), newApproveRemovalsCommand())
	addGroup(root, "For those who onboard tenants:", append(newTenantCommands(), newWaitCommand())...)
	addGroup(root, "For the cluster's administrators:",
		newDoctorCommand(), newAuditCommand(), newPlanCommand(), newInjectCommand(),
		newMigrateCommand(), newReplaceSidecarsCommand(), newEjectCommand(), newCleanupCommand())
	addGroup(root, "For the chart, which runs them in pods:", newServeCommand(), newSidecarCommand())
	root.AddCommand(newVersionCommand())
	asPlugin(root, os.Args)
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// usageError marks err as the caller's mistake, for exit code 2. It returns nil for nil.
func usageError(err error) error { return cli.Usage(err) }

// execute runs root, prints its error once, and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// Cobra's own errors have no type. What tells them apart is that they come
	// before a command runs.
	ran := false
	for _, cmd := range root.Commands() {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				ran = true
				return run(cmd, args)
			}
		}
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return cli.ExitOK
	}
	if code, ok := errors.AsType[exitCodeError](err); ok {
		return int(code)
	}
	failure := cli.AsError(err)
	if !ran {
		failure.Code = cli.ExitUsage
		failure.Hint = fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	}
	cli.NewTerminal(root.ErrOrStderr()).Failure(failure)
	return failure.Code
}
