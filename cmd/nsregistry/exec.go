package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/exec"
)

// exitCodeError ends the process with another program's code. That program has said all there is to say.
type exitCodeError int

func (e exitCodeError) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func newExecCommand() *cobra.Command {
	var flags settingsFlags
	cmd := &cobra.Command{
		Use:   "exec TENANT -- COMMAND [ARGUMENT...]",
		Short: "Run the fission CLI, or a shell, with your rights in one tenant",
		Long: `Run a command with a kubeconfig in which "all namespaces" means one tenant, and with
a way to Fission's router and storagesvc. It acts with your own credentials, and
needs no rights in any other tenant. The exit code is the command's.`,
		Example: `  nsregistry exec team-a -- fission fn list
  nsregistry exec team-a -- bash`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give one tenant, then --, then the command")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags.addTo(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tenant, err := cli.NamespaceName(args[0])
		if err != nil {
			return err
		}
		cluster, err := flags.load()
		if err != nil {
			return err
		}
		code, err := exec.Run(cmd.Context(), exec.Options{
			Cluster: cluster, Install: flags.install, Tenant: tenant, Command: args[1:], Notes: cli.NewTerminal(cmd.ErrOrStderr()),
		})
		if err != nil {
			return err
		}
		return exitCodeError(code)
	}
	return cmd
}
