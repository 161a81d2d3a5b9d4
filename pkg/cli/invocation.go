package cli

import (
	"cmp"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

const program = "nsregistry"

// Invocation is how this program was started, so that a command that it suggests
// works as printed, and reaches the same install.
type Invocation struct {
	// Program is "kubectl nsregistry" for the plugin. Empty means "nsregistry".
	Program string
	flags   string
}

func (i Invocation) with(c Connection) Invocation {
	for _, flag := range []struct{ name, value string }{
		{"--kubeconfig", c.Kubeconfig.File}, {"--context", c.Kubeconfig.Context}, {"-n", c.Target.Namespace}, {"--name", c.Target.Name},
	} {
		if flag.value != "" {
			i.flags += " " + flag.name + " " + remote.ShellQuote(flag.value)
		}
	}
	return i
}

// adapt leaves another program's command as it is.
func (i Invocation) adapt(command string) string {
	arguments, ours := strings.CutPrefix(command, program+" ")
	if !ours {
		return command
	}
	// What follows the dashes of exec is another program's.
	if own, theirs, found := strings.Cut(arguments, " -- "); found {
		return cmp.Or(i.Program, program) + " " + own + i.flags + " -- " + theirs
	}
	return cmp.Or(i.Program, program) + " " + arguments + i.flags
}
