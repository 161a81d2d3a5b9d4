package main

import (
	"path/filepath"

	"github.com/spf13/cobra"
)

// The names under which kubectl looks on PATH for a plugin and for its completion.
const (
	pluginFile     = "kubectl-nsregistry"
	completionFile = "kubectl_complete-nsregistry"
)

// asPlugin adapts root if the binary was started through a link with one of those names.
func asPlugin(root *cobra.Command, argv []string) {
	switch filepath.Base(argv[0]) {
	case pluginFile:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nsregistry"}
	case completionFile:
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, argv[1:]...))
	}
}
