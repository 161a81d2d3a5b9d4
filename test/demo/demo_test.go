package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTheDemoRunsItsSuggestionsWorkAndCtrlCLeavesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	// Built here, so that the wait for the demo is not a wait for the compiler.
	rig.Binary(t, rig.RegistryProgram)
	rig.Binary(t, rig.ComponentProgram)
	temporary := t.TempDir()
	group, err := proc.NewGroup()
	require.NoError(t, err)
	t.Cleanup(group.Close)
	demo, err := group.Start(proc.Command{Name: "demo", Path: rig.Binary(t, "test/demo"), Env: []string{"TMPDIR=" + temporary}})
	require.NoError(t, err)
	awaitOutput := func(text string) {
		rig.Await(t, fmt.Sprintf("the demo to print %q", text), func() error {
			require.True(t, demo.Running(), demo.Log())
			if !strings.Contains(demo.Log(), text) {
				return errors.New(demo.Log())
			}
			return nil
		})
	}

	for _, text := range []string{
		"Starting the registry", "team-a is ACTIVE", "router      sees the Function team-a/hello",
		"executor    no longer sees the Function team-b/hello", "team-b is REMOVED", "Ctrl-C",
	} {
		awaitOutput(text)
	}

	suggestions := regexp.MustCompile(`(?m)^    (\S.*)$`).FindAllStringSubmatch(demo.Log(), -1)
	require.NotEmpty(t, suggestions)
	for _, suggestion := range suggestions {
		result := rig.Run(t, proc.Command{Path: "/bin/sh", Args: []string{"-c", suggestion[1]}, Env: []string{"KUBECACHEDIR=" + group.Path("cache")}})
		require.Zero(t, result.Code, "%s: %s", suggestion[1], result.Stderr)
		require.NotEmpty(t, result.Stdout, suggestion[1])
	}
	awaitOutput("team-a is REMOVED")

	pidFiles, err := filepath.Glob(filepath.Join(temporary, "*", "pids", "*"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(pidFiles), 6, "etcd, the API server, the registry and three components")
	var children []int
	for _, file := range pidFiles {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
		require.NoError(t, err)
		children = append(children, pid)
	}

	demo.Signal(syscall.SIGINT)
	code, err := demo.Wait(t.Context())
	require.NoError(t, err)
	require.Zero(t, code, demo.Log())
	for _, pid := range children {
		rig.Await(t, fmt.Sprint("process ", pid, " to be gone"), func() error {
			// A process that has ended has no memory, even before it is reaped.
			if rss, _ := proc.RSS(pid); rss > 0 {
				return errors.New("it runs")
			}
			return nil
		})
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
}
