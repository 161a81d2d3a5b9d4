package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

func newAuditCommand() *cobra.Command {
	var (
		flags      clusterFlags
		configFile string
		options    audit.Options
		routes     audit.Routes
	)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Find Fission objects that reach beyond their tenant",
		Long: `Report what already breaks the tenant guard's rules, which routes of different
tenants collide, and which Fission objects or workloads sit in a namespace that is
not served. Before an upgrade, the new version's audit shows what it would refuse.
Exit 1 if there is a finding. Nothing is changed.`,
		Example: `  nsregistry audit
  nsregistry audit --host '${namespace}.fn.example.com'   # before you turn that on`,
	}
	cmd.Flags().StringVar(&configFile, "config", "", "the registry's config `file`; else the install's, else the defaults")
	cmd.Flags().StringVar(&routes.PathPrefix, "path-prefix", "", "the `path` that each tenant owns; else the install's")
	cmd.Flags().StringVar(&routes.Host, "host", "", "the `host` that each tenant owns; else the install's")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := routes.Validate(); err != nil {
			return usageError(err)
		}
		cluster, found, err := flags.find(ctx)
		if err != nil {
			return err
		}
		options.Install = flags.install
		if found == nil || configFile != "" {
			if options.Config, err = config.Load(configFile, os.Getenv); err != nil {
				return usageError(err)
			}
		} else if options.Config, err = found.LoadConfig(ctx, found.Getenv); err != nil {
			return cli.ExplainCluster(err)
		}
		if options.Guard, err = audit.InstalledGuard(ctx, cluster.Client, options.Install); err != nil {
			return cli.ExplainCluster(err)
		}
		if cmd.Flags().Changed("path-prefix") || cmd.Flags().Changed("host") {
			options.Guard.Routes = routes
		}
		report, err := audit.Run(ctx, cluster.Config, options)
		if err != nil {
			return cli.ExplainCluster(err)
		}

		err = flags.print(cmd, report)
		if err == nil && len(report.Findings) > 0 {
			return fmt.Errorf("found %s", cli.Count(len(report.Findings), "problem"))
		}
		return err
	}
	return cmd
}
