// Package compat_test holds this checkout to the releases, which it takes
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

// release is the commit of one.
type release string

// Each of these is also the first with a format of what is stored in a cluster.
const (
	firstRelease release = "a1e7cbc"
	lastRelease  release = "d58a5cb"
)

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

var unpacking, building sync.Mutex

// source returns the release's source tree. A lasting place lets the next run use Go's build cache.
func (r release) source(t *testing.T) string {
	t.Helper()
	unpacking.Lock()
	defer unpacking.Unlock()
	dir := filepath.Join(root(t), "bin", "release-"+string(r))
	if _, err := os.Stat(filepath.Join(dir, "go.sum")); err != nil {
		require.NoError(t, os.MkdirAll(dir, 0o750))
		_, err := run(t.Context(), root(t), "git", "archive", "--output="+dir+".tar", string(r))
		require.NoError(t, err, "these tests need the full history: git fetch --unshallow")
		mustRun(t, dir, "tar", "-xf", dir+".tar")
	}
	return dir
}

// binary builds one of the release's programs.
func (r release) binary(t *testing.T, program string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	output := filepath.Join(r.source(t), "bin", path.Base(program))
	if _, err := os.Stat(output); err != nil {
		mustRun(t, r.source(t), "go", "build", "-tags=grpcnotrace", "-buildvcs=false", "-o", output, "./"+program)
	}
	return output
}
