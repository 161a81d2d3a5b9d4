package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Command describes a process to start.
type Command struct {
	// Name appears in errors and in the name of the log file.
	Name string
	Path string
	Args []string
	// Env is added to the result of Environ.
	Env []string
}

// Process is a started Command.
type Process struct {
	Name string
	// LogFile receives its standard output and standard error.
	LogFile string

	cmd  *exec.Cmd
	done chan struct{}
}

// Environ returns the parent's environment without the variables that could
// point a child at another cluster or registry, or change what it serves.
func Environ() []string {
	env := []string{"KUBECONFIG=" + os.DevNull}
	for _, variable := range os.Environ() {
		switch prefix, _, _ := strings.Cut(strings.ReplaceAll(variable, "=", "_"), "_"); prefix {
		case "KUBECONFIG", "KUBERNETES", "HELM", "NSREGISTRY", "FISSION":
		default:
			env = append(env, variable)
		}
	}
	return env
}

// Start starts a process that ends with the group at the latest.
func (g *Group) Start(c Command) (*Process, error) {
	path := g.Path(c.Name)
	log, err := os.Create(path + ".log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	pidFile := g.pidFile(path)
	args := append([]string{"-c", `echo $$ >"$0" && exec "$@"`, pidFile, c.Path}, c.Args...)
	cmd := exec.Command("/bin/sh", args...) //nolint:noctx // The group ends it.
	cmd.Env = append(Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Name, err)
	}
	p := &Process{Name: c.Name, LogFile: log.Name(), cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		_ = os.Remove(pidFile)
		close(p.done)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the process to exit and returns its exit code, which is -1 if
// a signal ended it.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", p.Name, ctx.Err())
	}
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM and waits. It fails unless the process exits with code 0
// within a minute; either way the process is gone afterwards.
func (p *Process) Stop() error {
	defer p.Kill()
	p.Signal(syscall.SIGTERM)
	p.Resume()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s ended with %s", p.Name, p.cmd.ProcessState)
	}
	return err
}

// Pause freezes the process with its connections open.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Log returns all that the process has written.
func (p *Process) Log() string {
	content, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(content)
}

// Tail returns the last lines of a log.
func Tail(log string, lines int) string {
	all := strings.Split(strings.TrimRight(log, "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
