package layout_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

type module struct{ Path, Version string }

type goMod struct {
	Require, Exclude, Tool []module
	Replace                []struct{ Old, New module }
}

func readGoMod(t *testing.T) goMod {
	t.Helper()
	return goJSON[goMod](t, "mod", "edit", "-json")[0]
}

func TestGoInstallCanBuildTheModule(t *testing.T) {
	mod := readGoMod(t)
	assert.Empty(t, mod.Replace)
	assert.Empty(t, mod.Exclude)
}

// Go raises an importer to our versions. go.mod says why these are the limits.
func TestFissionCanImportTheClient(t *testing.T) {
	mod := readGoMod(t)
	assert.Empty(t, mod.Tool, "pin tools in the Makefile")

	series := map[string]string{
		"github.com/prometheus/client_golang": "v1.24.",
		"k8s.io/client-go":                    "v0.34.",
		"sigs.k8s.io/controller-runtime":      "v0.22.",
	}
	for _, required := range mod.Require {
		want, pinned := series[required.Path]
		// Those of k8s.io at v0.0.0 or v2 are not released with Kubernetes.
		if within(required.Path, "k8s.io") && strings.HasPrefix(required.Version, "v0.") && !strings.HasPrefix(required.Version, "v0.0.0-") {
			want, pinned = "v0.34.", true
		}
		if pinned {
			assert.True(t, strings.HasPrefix(required.Version, want), "%s is at %s; keep it at %sx", required.Path, required.Version, want)
		}
		delete(series, required.Path)
	}
	assert.Empty(t, series, "no longer required")
}
