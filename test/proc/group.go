// Package proc runs the child processes of tests, the demo and the soak, and
// sees to it that none outlives its parent.
package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// reaperScript waits for the end of its input, which comes when the parent
// closes the group or dies in any way. It moves the list of children away
// first, so that a child that is just starting cannot sign in, and gives up.
const reaperScript = `
read -r _
mv "$0/pids" "$0/reaped"
for file in "$0"/reaped/*; do
	read -r pid <"$file" && kill -s KILL -- "-$pid"
done
rm -rf "$0" || { sleep 1; rm -rf "$0"; }
`

// Group owns a temporary directory and the processes started through it.
type Group struct {
	// Dir is removed with the group.
	Dir string

	reaper   *exec.Cmd
	lifeline io.Closer
	serial   atomic.Int64
}

// NewGroup returns an empty group.
func NewGroup() (*Group, error) {
	dir, err := os.MkdirTemp("", "nsregistry-")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "pids"), 0o700); err != nil {
		return nil, err
	}
	reaper := exec.Command("/bin/sh", "-c", reaperScript, dir) //nolint:noctx // Nothing may cancel it.
	// In a process group of its own, it survives the Ctrl-C that ends the parent.
	reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := reaper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := reaper.Start(); err != nil {
		return nil, fmt.Errorf("start the reaper: %w", err)
	}
	return &Group{Dir: dir, reaper: reaper, lifeline: lifeline}, nil
}

// Close kills the processes that still run and removes the directory.
func (g *Group) Close() {
	_ = g.lifeline.Close()
	_ = g.reaper.Wait()
}

// Path returns a path in the group's directory that was not handed out before.
func (g *Group) Path(name string) string {
	return filepath.Join(g.Dir, fmt.Sprintf("%d-%s", g.serial.Add(1), name))
}

// WriteFile writes a new file in the group's directory and returns its path.
func (g *Group) WriteFile(name string, content []byte) (string, error) {
	path := g.Path(name)
	return path, os.WriteFile(path, content, 0o600)
}

// Launcher is a script that joins a group and then becomes a program. It is
// for libraries that start a process themselves, in a process group of its own.
type Launcher struct {
	// Path is what to run in place of the program.
	Path string

	pidFile string
}

// Launcher returns a launcher for the program, good for one process at a time.
func (g *Group) Launcher(program string) (Launcher, error) {
	path := g.Path(filepath.Base(program))
	l := Launcher{Path: path, pidFile: g.pidFile(path)}
	script := fmt.Sprintf("#!/bin/sh\necho $$ >%s && exec %s \"$@\"\n", Quote(l.pidFile), Quote(program))
	// A child forked meanwhile would hold the script open for writing, and
	// running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return l, os.WriteFile(path, []byte(script), 0o700)
}

// PID returns the id of the launched process.
func (l Launcher) PID() (int, error) {
	content, err := os.ReadFile(l.pidFile)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(content)))
}

// Exited tells the group that the process is gone, since its id may be reused.
func (l Launcher) Exited() { _ = os.Remove(l.pidFile) }

func (g *Group) pidFile(path string) string {
	return filepath.Join(g.Dir, "pids", filepath.Base(path))
}

// Quote makes s one word for a shell.
func Quote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
