package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/plan"
	"github.com/fission-nsregistry/nsregistry/pkg/provision"
)

func newPlanCommand() *cobra.Command {
	var (
		flags      clusterFlags
		lead       leadOptions
		configFile string
	)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a config would change in the cluster",
		Long: `Show which tenants the registry would add or remove, and which objects it would
create, change or delete, if it started now with this config. Nothing is written.
Exit 1 if provisioning would fail.

Give it the same FISSION_* and QUOTA_* variables and the same flags as serve.`,
		Example: `  FISSION_RESOURCE_NAMESPACES=default,legacy nsregistry plan --config new.yaml`,
	}
	cmd.Flags().StringVar(&configFile, "config", "", "config `file` to try; else the defaults")
	flags.addTo(cmd)
	// Of the state machine's flags, only this one changes an outcome and not just its time.
	leadFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	lead.addFlags(leadFlags)
	cmd.Flags().AddFlag(leadFlags.Lookup("removal-strategy"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := lead.validate(); err != nil {
			return usageError(err)
		}
		cfg, err := config.Load(configFile, os.Getenv)
		if err != nil {
			return usageError(err)
		}
		cluster, err := flags.load()
		if err != nil {
			return err
		}
		if err := provision.Check(cfg, flags.install); err != nil {
			return usageError(err)
		}
		client, err := kubernetes.NewForConfig(cluster)
		if err != nil {
			return usageError(err)
		}
		result, err := plan.Make(cmd.Context(), client, plan.Settings{Config: cfg, Install: flags.install, Machine: lead.machineConfig(cfg)})
		if err != nil {
			return cli.ExplainCluster(err)
		}

		out := cli.NewTerminal(cmd.OutOrStdout())
		if flags.format.Structured() {
			err = out.Document(flags.format, result)
		} else {
			err = result.Print(out)
		}
		if err == nil && len(result.Warnings) > 0 {
			return errors.New("provisioning would fail; see the warnings")
		}
		return err
	}
	return cmd
}
