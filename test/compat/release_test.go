// Package compat_test holds this checkout to the last release, which it takes
// from the repository's history.
package compat_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const releasedCommit = "a1e7cbc"

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}

func mustRun(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	output, err := run(t.Context(), dir, program, args...)
	require.NoError(t, err)
	return output
}

func root(t *testing.T) string {
	t.Helper()
	dir, err := cluster.Root()
	require.NoError(t, err)
	return dir
}

// A lasting place lets the next run use Go's build cache.
var unpack = sync.OnceValues(func() (string, error) {
	checkout, err := cluster.Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(checkout, "bin", "release-"+releasedCommit)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	if _, err := run(context.Background(), checkout, "git", "archive", "--output="+dir+".tar", releasedCommit); err != nil {
		return "", fmt.Errorf("these tests need the full history (git fetch --unshallow): %w", err)
	}
	_, err = run(context.Background(), dir, "tar", "-xf", dir+".tar")
	return dir, err
})

// released returns the release's source tree.
func released(t *testing.T) string {
	t.Helper()
	dir, err := unpack()
	require.NoError(t, err)
	return dir
}

var building sync.Mutex

// releasedBinary builds one of the release's programs.
func releasedBinary(t *testing.T, program string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	output := filepath.Join(released(t), "bin", path.Base(program))
	if _, err := os.Stat(output); err != nil {
		mustRun(t, released(t), "go", "build", "-tags=grpcnotrace", "-buildvcs=false", "-o", output, "./"+program)
	}
	return output
}
