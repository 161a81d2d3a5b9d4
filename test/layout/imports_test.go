// Package layout_test holds the repository to its architecture.
package layout_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	self      = "github.com/fission-nsregistry/nsregistry/"
	discovery = self + "pkg/discovery"
	provision = self + "pkg/provision"
	report    = self + "pkg/report"
	grpc      = "google.golang.org/grpc"
)

type goPackage struct {
	ImportPath, Dir  string
	GoFiles, Imports []string
	// Deps is everything that it imports, at any depth.
	Deps []string
}

// goJSON runs the go tool at the repository's root and decodes what it prints.
func goJSON[T any](t *testing.T, args ...string) []T {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = "../..", &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())

	var values []T
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var value T
		require.NoError(t, decoder.Decode(&value))
		values = append(values, value)
	}
	require.NotEmpty(t, values, "go %s matched nothing", args)
	return values
}

func listPackages(t *testing.T, pattern string) []goPackage {
	t.Helper()
	return goJSON[goPackage](t, "list", "-json=ImportPath,Dir,GoFiles,Imports,Deps", pattern)
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

// These rules hold at any depth: an importer links all that a package pulls in.
func TestImportRules(t *testing.T) {
	for pattern, forbidden := range map[string][]string{
		"./client":            {"k8s.io", "sigs.k8s.io", "go.uber.org/zap", self + "server", self + "pkg"},
		"./client/...":        {self + "server", self + "pkg", self + "test"},
		"./pkg/lifecycle":     {"k8s.io", "sigs.k8s.io", grpc},
		"./pkg/delivery":      {self + "pkg/lifecycle"},
		"./pkg/registry/...":  {grpc},
		"./pkg/config/...":    {discovery, provision, report},
		"./pkg/discovery/...": {provision, report},
		"./pkg/provision/...": {discovery, report},
		"./pkg/report/...":    {discovery, provision},
		"./pkg/sidecar/proxy": {self + "pkg/sidecar/fission", self + "client/sweep"},
		"./client/admin":      {"k8s.io", "sigs.k8s.io"},
		"./cmd/...":           {self + "test", "sigs.k8s.io/controller-runtime", "testing"},
	} {
		t.Run(pattern, func(t *testing.T) {
			for _, pkg := range listPackages(t, pattern) {
				for _, root := range forbidden {
					if i := slices.IndexFunc(pkg.Deps, func(dep string) bool { return within(dep, root) }); i >= 0 {
						assert.Fail(t, "forbidden import", "%s depends on %s", pkg.ImportPath, pkg.Deps[i])
					}
				}
			}
		})
	}
}

// The server depends on these two through pkg/registry, and only so.
func TestServerLeavesProvisioningToTheRegistry(t *testing.T) {
	for _, pkg := range listPackages(t, "./server/...") {
		assert.NotContains(t, pkg.Imports, provision, pkg.ImportPath)
		assert.NotContains(t, pkg.Imports, discovery, pkg.ImportPath)
	}
}
