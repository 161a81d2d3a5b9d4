package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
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
	if info, _ := debug.ReadBuildInfo(); info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return binary(t, program, "race", func(output string) []string {
			return []string{"go", "build", "-race", "-buildvcs=false", "-o", output, "./" + program}
		})
	}
	return binary(t, program, "test", func(output string) []string {
		return []string{"go", "build", "-buildvcs=false", "-ldflags=-w", "-o", output, "./" + program}
	})
}

// PlainBinary is Binary as a release builds it, for measuring memory.
func PlainBinary(t T, program string) string {
	t.Helper()
	return binary(t, program, "release", func(output string) []string {
		return []string{"hack/build.sh", "devel", runtime.GOOS + "/" + runtime.GOARCH, output, "./" + program}
	})
}

func binary(t T, program, folder string, command func(output string) []string) string {
	t.Helper()
	root, err := cluster.Root()
	Must(t, err)
	// A lasting place lets the next run skip the link.
	output := filepath.Join(root, "bin", folder, path.Base(program))

	built.Lock()
	defer built.Unlock()
	if !built.paths[output] {
		Must(t, build(t.Context(), root, output, command(output)))
		built.paths[output] = true
	}
	return output
}

func build(ctx context.Context, root, output string, command []string) error {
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
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
