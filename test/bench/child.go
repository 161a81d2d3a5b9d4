package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// children are the floors. Each runs as a process of its own, as the registry
// does, and prints a line for each thing that it has done.
var children = map[string]func(ctx context.Context, args []string) error{
	"floor-create":    createOnLabel,
	"floor-list":      listAll,
	"floor-broadcast": broadcast,
}

func runChild(name string, args []string) {
	go func() {
		// Its input ends when its parent does, however that happens.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	if err := children[name](context.Background(), args); err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
}

type child struct {
	t     rig.T
	lines *bufio.Scanner
}

func (s *stage) startChild(args ...string) child {
	self, err := os.Executable()
	rig.Must(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), self, args...)
	cmd.Stderr = os.Stderr
	_, err = cmd.StdinPipe()
	rig.Must(s.t, err)
	stdout, err := cmd.StdoutPipe()
	rig.Must(s.t, err)
	rig.Must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	return child{t: s.t, lines: bufio.NewScanner(stdout)}
}

// await waits for so many more lines, and returns the last.
func (c child) await(lines int) string {
	for range lines {
		if !c.lines.Scan() {
			c.t.Fatalf("a floor exited early")
		}
	}
	return c.lines.Text()
}
