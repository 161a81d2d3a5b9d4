package main

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimingsOfTheLeaseAreCheckedTogether(t *testing.T) {
	validate := func(args ...string) error {
		var options serveOptions
		flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
		for _, group := range options.flagGroups() {
			flags.AddFlagSet(group.flags)
		}
		require.NoError(t, flags.Parse(append(args, "--insecure")))
		return options.validate()
	}
	assert.NoError(t, validate())
	assert.NoError(t, validate("--leader-elect-lease-duration=137s", "--leader-elect-renew-deadline=107s", "--leader-elect-retry-period=26s"))
	for flag, fix := range map[string]string{
		"--leader-elect-lease-duration=8500ms": "use whole seconds",
		"--leader-elect-lease-duration=6s":     "keep it below --leader-elect-lease-duration",
		"--leader-elect-retry-period=0":        "at least 10ms",
		"--leader-elect-retry-period=4s":       "at least twice",
	} {
		assert.ErrorContains(t, validate(flag), fix)
	}
}
