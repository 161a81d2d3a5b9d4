package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
)

func newDoctorCommand() *cobra.Command {
	var (
		flags   clusterFlags
		options doctor.Options
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the registry's permissions, and that Fission fits it",
		Long: `Check each permission, role, account and source that the registry needs, and
Fission's version, values and pods. Print the fix for every gap, and exit 1 if there
is one; a warning is no gap. The kubeconfig may be an administrator's or the
registry's own. Nothing is changed.`,
	}
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "the registry's config `file`; else the chart's ConfigMap, else the defaults")
	cmd.Flags().StringVar(&options.ServiceAccount, "service-account", "", "`name` of the registry's ServiceAccount, if it is not --name")
	cmd.Flags().BoolVar(&options.Self, "self", false, "the registry runs as the kubeconfig's user, whoever that is")
	cmd.MarkFlagsMutuallyExclusive("self", "service-account")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, deployed, err := flags.find(cmd.Context())
		if err != nil {
			return err
		}
		options.Install, options.Deployed = flags.install, deployed
		report, err := doctor.Examine(cmd.Context(), cluster.Client, options)
		if err != nil {
			return cli.ExplainCluster(err)
		}

		err = flags.print(cmd, report)
		if err == nil && report.Gaps() > 0 {
			return fmt.Errorf("found %s", cli.Count(report.Gaps(), "gap"))
		}
		return err
	}
	return cmd
}
