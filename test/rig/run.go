package rig

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command that ends by itself, with no ambient cluster or registry.
func Run(t T, command proc.Command) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, command.Path, command.Args...)
	cmd.Env = append(append(proc.Environ(), noExitSleep), command.Env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); ctx.Err() != nil || (err != nil && !errors.As(err, &exit)) {
		t.Fatalf("%s: %v\n%s%s", cmd, errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Tool returns the path of a program that hack/kube-tools.sh provides.
func Tool(t T, name string) string {
	t.Helper()
	path, err := cluster.Tool(name)
	Must(t, err)
	return path
}
