package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

func newInjectCommand() *cobra.Command {
	var (
		file    string
		install config.Install
		flags   inject.Flags
	)
	cmd := &cobra.Command{
		Use:   "inject -f FILE",
		Short: "Connect the components in Fission's manifests to the registry",
		Long: `Print rendered manifests with the change that the webhook would make to their pods.
It needs no cluster. Other documents stay as they are, and a second run changes nothing.

A pod is a component's if it runs as that component's ServiceAccount.`,
		Example:           `  helm template fission fission-charts/fission-all -n fission | nsregistry inject -f - --image example.com/nsregistry:v1`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVarP(&file, "filename", "f", "", "`file` of YAML or JSON, or - for standard input")
	flags.AddTo(cmd.Flags(), "", defaultImage())
	installFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	install.AddFlags(installFlags)
	for _, name := range []string{"name", "namespace", "fission-namespace"} {
		cmd.Flags().AddFlag(installFlags.Lookup(name))
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := install.Validate(); err != nil {
			return usageError(err)
		}
		settings, err := flags.Settings(install)
		if err != nil {
			return usageError(err)
		}
		manifest, err := readManifest(file, cmd.InOrStdin())
		if err != nil {
			return usageError(err)
		}
		injected, workloads, err := settings.Manifest(manifest)
		if err != nil {
			return usageError(err)
		}
		warnOfUninjected(cli.NewTerminal(cmd.ErrOrStderr()), settings, workloads)
		_, err = cmd.OutOrStdout().Write(injected)
		return err
	}
	return cmd
}

func readManifest(file string, stdin io.Reader) ([]byte, error) {
	switch file {
	case "":
		return nil, errors.New("pass -f FILE, or -f - for standard input")
	case "-":
		return io.ReadAll(stdin)
	default:
		return os.ReadFile(file)
	}
}

// warnOfUninjected speaks up because such a component starts without an error, and serves no tenant.
func warnOfUninjected(out *cli.Terminal, settings inject.Settings, workloads []inject.Workload) {
	for _, w := range workloads {
		name, isFissions := fission.ComponentOf(w.Account)
		switch {
		case w.Component != "":
		case settings.Components[w.Account] != "":
			out.Linef("warning: %s %s is not injected: it is in %s, and --fission-namespace is %s",
				w.Kind, w.Name, w.Namespace, settings.Install.FissionNamespace)
		case isFissions:
			out.Linef("warning: %s %s is not injected: for it to serve tenants, enable %s in the registry's chart and add it to --components",
				w.Kind, w.Name, name)
		}
	}
	if !slices.ContainsFunc(workloads, func(w inject.Workload) bool { return w.Component != "" }) {
		out.Linef("warning: no pod in this manifest runs as one of --components, so nothing changed")
	}
}

// defaultImage is the name that `make image` gives this version, as far as a tag can spell it.
func defaultImage() string {
	return "nsregistry:" + strings.NewReplacer("(", "", ")", "", "+", "_").Replace(buildVersion())
}
