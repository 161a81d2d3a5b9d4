package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/plan"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

func newPlanCommand() *cobra.Command {
	const strategyFlag = "removal-strategy"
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

It takes the variables and flags of serve from the chart's Deployment and, without
--config, the config from the chart's ConfigMap. If you set the static tenants by a
FISSION_* variable, it takes only what you give it.`,
		Example: `  FISSION_RESOURCE_NAMESPACES=default,legacy nsregistry plan --config new.yaml`,
	}
	cmd.Flags().StringVar(&configFile, "config", "", "config `file` to try; else the install's own, or without one the defaults")
	flags.addTo(cmd)
	// Of the state machine's flags, only this one changes an outcome and not just its time.
	leadFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	lead.addFlags(leadFlags)
	cmd.Flags().AddFlag(leadFlags.Lookup(strategyFlag))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, found, err := openForPlan(cmd.Context(), &flags)
		if err != nil {
			return err
		}
		getenv := os.Getenv
		if found != nil {
			getenv = func(name string) string { return cmp.Or(os.Getenv(name), found.Getenv(name)) }
			if !cmd.Flags().Changed(strategyFlag) {
				lead.strategy = cmp.Or(found.Flag(strategyFlag), lead.strategy)
			}
		}
		if err := lead.validate(); err != nil {
			return usageError(err)
		}
		var cfg config.Config
		if configFile == "" && found != nil {
			cfg, err = found.LoadConfig(cmd.Context(), getenv)
		} else {
			cfg, err = config.Load(configFile, getenv)
		}
		if err == nil {
			err = provision.Check(cfg, flags.install)
		}
		if err != nil {
			return usageError(err)
		}
		result, err := plan.Make(cmd.Context(), cluster.Client, plan.Settings{Config: cfg, Install: flags.install, Machine: lead.machineConfig(cfg)})
		if err != nil {
			return cli.ExplainCluster(err)
		}

		err = flags.print(cmd, result)
		if err == nil && len(result.Warnings) > 0 {
			return errors.New("provisioning would fail; see the warnings")
		}
		return err
	}
	return cmd
}

// openForPlan finds the install, unless the user describes it: the two lists of static tenants must not mix.
func openForPlan(ctx context.Context, flags *clusterFlags) (*remote.Cluster, *remote.Install, error) {
	if os.Getenv("FISSION_DEFAULT_NAMESPACE") == "" && os.Getenv("FISSION_RESOURCE_NAMESPACES") == "" {
		return flags.find(ctx)
	}
	cluster, err := flags.open()
	return cluster, nil, err
}
