package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const modulePath = "github.com/fission-nsregistry/nsregistry"

func TestGoInstallFromAGitURLGivesABinaryThatOnboardsATenant(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	version := fmt.Sprintf("v0.0.0-test.%d", time.Now().UnixNano())
	root, err := cluster.Root()
	require.NoError(t, err)
	home := t.TempDir()
	repository := filepath.Join(home, "nsregistry.git")
	env := append(proc.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	run := func(dir, program string, args ...string) string {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s: %s", cmd, &stderr)
		return strings.TrimSpace(string(out))
	}

	// A repository of the working tree, so that uncommitted changes count.
	run(home, "git", "init", "--quiet", "--bare", repository)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message=Snapshot"}, {"tag", version}} {
		run(root, "git", append([]string{"--git-dir=" + repository, "--work-tree=" + root, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}

	// With a module cache of its own, every dependency would be compiled again.
	cache := run(root, "go", "env", "GOMODCACHE")
	t.Cleanup(func() { forgetModule(t, cache, version) })
	env = append(env,
		"GOBIN="+home, "GOFLAGS=-modcacherw", "GOPROXY=off", "GONOPROXY="+modulePath, "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath,
	)
	run(home, "go", "install", modulePath+"/cmd/nsregistry@"+version)

	registry := in.NewRegistry()
	registry.Binary = filepath.Join(home, "nsregistry")
	require.Contains(t, run(home, registry.Binary, "version"), version)
	registry.Start()
	registry.AwaitReady()
	newCLIKubelet(t, in).addReplica("bbbbb", registry)
	subscribers := in.SubscribeAll()

	tenant := in.NameOf("a")
	require.Contains(t, run(home, registry.Binary, "onboard", tenant, "--kubeconfig", in.Cluster.Kubeconfig, "--name", in.Name), tenant+" is active")
	requireUntouched(t, in, subscribers, tenant)
}

// forgetModule takes the made-up version, and the clone that it came from, out
// of the module cache.
func forgetModule(t *testing.T, cache, version string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(cache, "cache", "download", modulePath, "@v", version+".*"))
	require.NoError(t, err)
	clone := filepath.Join(cache, "cache", "vcs", fmt.Sprintf("%x", sha256.Sum256([]byte("git3:https://"+modulePath))))
	versions := filepath.Join(cache, "cache", "download", modulePath, "@v", "list")
	for _, path := range append(paths, filepath.Join(cache, modulePath+"@"+version), versions, clone, clone+".info", clone+".lock") {
		require.NoError(t, os.RemoveAll(path))
	}
}
