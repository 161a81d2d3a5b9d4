package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

// The exit codes of a shell.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// run gives the program this process's own streams, and so its terminal, and passes signals on until it ends.
func run(command, env []string) (int, error) {
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, len(passedOn))
	for _, sig := range passedOn {
		// One that is ignored, as under nohup, stays so for the program.
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	if err := cmd.Start(); err != nil {
		failure := &cli.Error{Err: fmt.Errorf("cannot run the command: %w", err), Code: exitCannotRun}
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			failure.Code, failure.Hint = exitNotFound, "install it, or give its path"
		}
		return 0, failure
	}
	// Signals stay caught after the program ends, so that none keeps the kubeconfig from being deleted.
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			if !sentByTerminal(sig) {
				_ = cmd.Process.Signal(sig) // It fails only if the program has ended.
			}
		case err := <-ended:
			if cmd.ProcessState == nil {
				return 0, err
			}
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitSignalled + int(status.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
