//go:build unix

package exec

import (
	"os"

	"golang.org/x/sys/unix"
)

var passedOn = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// sentByTerminal reports whether the program has got the signal too. A terminal sends Ctrl-C
// to its whole foreground group, and many programs take a second one as an order to quit at once.
func sentByTerminal(sig os.Signal) bool {
	if sig != unix.SIGINT && sig != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // It cannot fail for the caller itself.
	return err == nil && foreground == own
}
