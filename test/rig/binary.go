package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// The programs that Binary builds most.
const (
	RegistryProgram  = "cmd/nsregistry"
	ComponentProgram = "test/component"
)

var built = struct {
	sync.Mutex
	paths map[string]bool
}{paths: map[string]bool{}}

// Binary builds a program of this checkout, once, and returns its path. It has
// the race detector if the caller does.
func Binary(t T, program string) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	return binary(t, program, info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// PlainBinary is Binary as a release builds it, for measuring memory.
func PlainBinary(t T, program string) string {
	t.Helper()
	return binary(t, program, false)
}

func binary(t T, program string, race bool) string {
	t.Helper()
	root, err := cluster.Root()
	Must(t, err)
	// A lasting place lets the next run skip the link.
	output := filepath.Join(root, "bin", map[bool]string{false: "plain", true: "race"}[race], path.Base(program))

	built.Lock()
	defer built.Unlock()
	if !built.paths[output] {
		Must(t, build(t.Context(), filepath.Join(root, program), output, race))
		built.paths[output] = true
	}
	return output
}

func build(ctx context.Context, source, output string, race bool) error {
	if err := os.MkdirAll(filepath.Dir(output), 0o750); err != nil {
		return err
	}
	// Test packages run side by side and build the same files.
	lock, err := os.Create(output + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	mode := "-tags=grpcnotrace"
	if race {
		mode = "-race"
	}
	cmd := exec.CommandContext(ctx, "go", "build", mode, "-buildvcs=false", "-o", output, ".")
	cmd.Dir = source
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", source, err, out)
	}
	return nil
}
