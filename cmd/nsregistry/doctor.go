package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/doctor"
)

func newDoctorCommand() *cobra.Command {
	var (
		flags   clusterFlags
		options doctor.Options
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the registry's permissions, roles and accounts",
		Long: `Check each permission that the registry needs, and that each ClusterRole and
component ServiceAccount exists. Print the fix for every gap, and exit 1 if there is
one. The kubeconfig may be an administrator's or the registry's own. Nothing is changed.`,
	}
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "the registry's config `file`; else the chart's ConfigMap, else the defaults")
	cmd.Flags().StringVar(&options.ServiceAccount, "service-account", "", "`name` of the registry's ServiceAccount, if it is not --name")
	cmd.Flags().BoolVar(&options.Self, "self", false, "the registry runs as the kubeconfig's user, whoever that is")
	cmd.MarkFlagsMutuallyExclusive("self", "service-account")
	flags.addTo(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := flags.load()
		if err != nil {
			return err
		}
		client, err := kubernetes.NewForConfig(cluster)
		if err != nil {
			return usageError(err)
		}
		options.Install = flags.install
		report, err := doctor.Examine(cmd.Context(), client, options)
		if err != nil {
			return cli.ExplainCluster(err)
		}

		out := cli.NewTerminal(cmd.OutOrStdout())
		if flags.format.Structured() {
			err = out.Document(flags.format, report)
		} else {
			err = report.Print(out)
		}
		if err == nil && report.Gaps() > 0 {
			return fmt.Errorf("found %s", cli.Count(report.Gaps(), "gap"))
		}
		return err
	}
	return cmd
}
