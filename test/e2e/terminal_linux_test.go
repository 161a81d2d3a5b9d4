package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	keyboard = os.NewFile(uintptr(fd), "/dev/ptmx")
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return keyboard, terminal
}

func TestExecPassesTheTerminalThrough(t *testing.T) {
	cluster.SkipIfShort(t)
	tm := newTeam(t)
	jane := tm.person("jane", "edit")
	keyboard, terminal := openTerminal(t)
	require.NoError(t, keyboard.SetReadDeadline(time.Now().Add(cluster.Patience)))
	screen := bufio.NewReader(keyboard)
	enter := func(keys, await string) {
		t.Helper()
		_, err := keyboard.WriteString(keys)
		require.NoError(t, err)
		for shown := ""; !strings.Contains(shown, await); {
			line, err := screen.ReadString('\n')
			shown += line
			require.NoError(t, err, "waiting for %q, the screen shows: %s", await, shown)
		}
	}
	start := func(command ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), rig.Binary(t, rig.RegistryProgram), tm.exec(command...)...)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(proc.Environ(), jane.env...), terminal, terminal, terminal
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		require.NoError(t, cmd.Start())
		return cmd
	}
	list := rig.Tool(t, "kubectl") + " --cache-dir " + t.TempDir() + " get functions -A"

	// The command gets Ctrl-C once, and can still reach the cluster afterwards.
	cmd := start("bash", "-c", `trap 'n=$((n+1))' INT; echo started; while [ -z "$n" ]; do sleep 0.1; done; `+list+`; exit $n`)
	enter("", "started")
	enter("\x03", "No resources found")
	require.Error(t, cmd.Wait())
	assert.Equal(t, 1, cmd.ProcessState.ExitCode())

	// An interactive shell has job control, so Ctrl-C ends only its job.
	cmd = start("bash", "--norc", "+o", "history", "-i")
	enter("sh -c 'echo sleep$((1+1)); exec sleep 600'\n", "sleep2")
	enter("\x03", "")
	enter(list+"; exit 5\n", "No resources found")
	require.Error(t, cmd.Wait())
	assert.Equal(t, 5, cmd.ProcessState.ExitCode())
}
