package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a set of flags that has a heading of its own in the help.
type flagGroup struct {
	title string
	flags *pflag.FlagSet
}

func newFlagGroup(title string, add func(*pflag.FlagSet)) flagGroup {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	add(flags)
	return flagGroup{title, flags}
}

// addFlagGroups gives a command the groups' flags, and a help that lists them group by group.
func addFlagGroups(cmd *cobra.Command, groups []flagGroup) {
	groups[0].flags.BoolP("help", "h", false, "help for "+cmd.Name())
	var usage strings.Builder
	for _, group := range groups {
		cmd.Flags().AddFlagSet(group.flags)
		fmt.Fprintf(&usage, "\n%s flags:\n%s", group.title, group.flags.FlagUsages())
	}
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  %s\n%s", cmd.UseLine(), &usage)
		return err
	})
}
