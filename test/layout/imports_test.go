// Package layout_test holds the repository to its architecture.
package layout_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	self = "github.com/fission-nsregistry/nsregistry/"
	api  = "proto/nsregistry/v1"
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

// allowedImports lists, for each of the product's packages, the others that it may import.
var allowedImports = map[string][]string{
	"client":       {"internal/dial", "internal/hello", "internal/limit", api},
	"client/admin": {"internal/dial", api},
	"client/scope": {"client", "internal/scope"},
	"client/sweep": {"client", "internal/limit"},

	"internal/apiresource": {},
	"internal/dial":        {},
	"internal/hello":       {api},
	"internal/limit":       {},
	"internal/rpcerror":    {},
	"internal/scope":       {"client", "internal/apiresource", "internal/limit"},
	api:                    {},

	"pkg/config":  {"pkg/fission"},
	"pkg/fission": {},
	"pkg/kube":    {},
	"pkg/logging": {},
	"pkg/relabel": {},
	"pkg/text":    {},

	"pkg/registry": {
		"pkg/registry/delivery", "pkg/registry/discovery", "pkg/registry/lifecycle", "pkg/registry/provision",
		"pkg/registry/report",
	},
	"pkg/registry/delivery":  {"pkg/registry/timers", "pkg/text"},
	"pkg/registry/discovery": {"pkg/config", "pkg/kube", "pkg/registry/lifecycle"},
	"pkg/registry/leader":    {"pkg/kube"},
	"pkg/registry/lifecycle": {"pkg/registry/delivery", "pkg/registry/timers", "pkg/text"},
	"pkg/registry/provision": {"pkg/config", "pkg/fission", "pkg/kube", "pkg/registry/lifecycle", "pkg/text"},
	"pkg/registry/report":    {"pkg/config", "pkg/kube", "pkg/registry/delivery", "pkg/registry/lifecycle", "pkg/text"},
	"pkg/registry/timers":    {},

	"pkg/sidecar/rules":  {"client", "client/sweep", "internal/apiresource", "internal/scope", "pkg/fission", "pkg/sidecar/proxy"},
	"pkg/sidecar/inject": {"internal/dial", "pkg/config", "pkg/fission", "pkg/sidecar/proxy", "pkg/sidecar/rules"},
	"pkg/sidecar/proxy":  {"client", "internal/apiresource", "internal/scope"},

	"pkg/cli":         {"internal/dial", "internal/rpcerror", "pkg/cli/deployed", "pkg/cli/diagnose", "pkg/cli/remote", "pkg/config", "pkg/kube", "pkg/relabel", "pkg/text", api},
	"pkg/cli/audit":   {"client/sweep", "pkg/cli", "pkg/config", "pkg/fission", "pkg/registry/discovery"},
	"pkg/cli/cleanup": {"pkg/cli", "pkg/cli/deployed", "pkg/config", "pkg/fission", "pkg/registry/lifecycle", "pkg/registry/provision", "pkg/registry/report"},
	"pkg/cli/doctor":  {"pkg/cli", "pkg/cli/audit", "pkg/cli/deployed", "pkg/cli/remote", "pkg/config", "pkg/fission", "pkg/kube", "pkg/registry/discovery", "pkg/registry/provision", "pkg/sidecar/inject"},
	"pkg/cli/plan":    {"pkg/cli", "pkg/config", "pkg/registry/discovery", "pkg/registry/lifecycle", "pkg/registry/provision", "pkg/text"},
	"pkg/cli/remote":  {"internal/apiresource", "pkg/config", "pkg/kube", "pkg/registry/lifecycle", "pkg/relabel"},

	"pkg/cli/diagnose": {"pkg/cli/remote", "pkg/fission", "pkg/kube", "pkg/registry/lifecycle", "pkg/text"},
	"pkg/cli/exec":     {"internal/apiresource", "pkg/cli", "pkg/cli/remote", "pkg/config", "pkg/fission", "pkg/kube", "pkg/sidecar/proxy"},
	"pkg/cli/top":      {"pkg/cli", "pkg/cli/remote", "pkg/fission", "pkg/kube"},

	"pkg/cli/deployed": {"pkg/config", "pkg/fission", "pkg/sidecar/inject", "pkg/sidecar/rules"},
	"pkg/cli/move": {
		"pkg/cli", "pkg/cli/audit", "pkg/cli/cleanup", "pkg/cli/deployed", "pkg/cli/doctor", "pkg/cli/remote", "pkg/config", "pkg/fission",
		"pkg/registry/discovery", "pkg/registry/lifecycle", "pkg/relabel", "pkg/sidecar/inject",
	},

	"server": {
		"internal/rpcerror", "pkg/logging", "pkg/registry/leader", "server/auth", "server/call", "server/certs", "server/limit", api,
	},
	"server/auth":    {"internal/rpcerror", "pkg/config", "pkg/kube", "pkg/registry/delivery", "pkg/text", "server/call", api},
	"server/call":    {},
	"server/certs":   {},
	"server/limit":   {},
	"server/monitor": {"pkg/registry/leader", "pkg/text", "server/limit"},
	"server/service": {
		"internal/hello", "internal/rpcerror", "pkg/config", "pkg/kube", "pkg/registry", "pkg/registry/delivery",
		"pkg/registry/lifecycle", "pkg/relabel", "pkg/text", api,
	},
	"server/webhook": {"pkg/sidecar/inject", "pkg/text", "server/limit"},
}

// The command wires the others together, so it may import any of them.
func TestEachPackageImportsOnlyWhatIsListed(t *testing.T) {
	var found []string
	for _, pkg := range listPackages(t, "./...") {
		name := strings.TrimPrefix(pkg.ImportPath, self)
		if within(name, "test") || within(name, "cmd") || within(name, "hack") {
			continue
		}
		found = append(found, name)
		for _, path := range pkg.Imports {
			if imported, ours := strings.CutPrefix(path, self); ours {
				assert.Contains(t, allowedImports[name], imported, "imported by %s", name)
			}
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(allowedImports)), found, "allowedImports must list every package")
}

// These rules hold at any depth: an importer links all that a package pulls in.
func TestForbiddenDependencies(t *testing.T) {
	for pattern, forbidden := range map[string][]string{
		"./client":                 {"k8s.io", "sigs.k8s.io", "go.uber.org/zap"},
		"./client/admin":           {"k8s.io", "sigs.k8s.io"},
		"./pkg/registry/lifecycle": {"k8s.io", "sigs.k8s.io"},
		"./pkg/registry/...":       {"google.golang.org/grpc"},
		"./cmd/...":                {self + "test", "sigs.k8s.io/controller-runtime", "testing"},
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
