//go:build node

package node_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var required = []string{"executor", "router", "buildermgr"}

func TestPodsPassTheirProbesAtTheFirstStart(t *testing.T) {
	for _, name := range append([]string{stock.name}, required...) {
		pods := stock.pods(t, name)
		require.NotEmpty(t, pods, name)
		assert.Zero(t, restarts(pods...), name)
	}
}

// A tenant turns active only if each sidecar verified the registry through its
// Service, and the registry accepted the projected token.
func TestInjectedComponentsFollowALabel(t *testing.T) {
	function := createWithFunction(t, "follows")
	for _, component := range required {
		mode, _ := inject.ModeOf(&stock.pods(t, component)[0].Spec)
		require.Equal(t, inject.Sidecar, mode)
		assert.NotContains(t, stock.seenBy(t, component), function)
	}

	stock.onboard(t, "follows")
	for _, component := range required {
		awaitSeen(t, component, function, true)
	}
	stock.offboard(t, "follows")
	for _, component := range required {
		awaitSeen(t, component, function, false)
	}
}

func awaitSeen(t *testing.T, component, function string, want bool) {
	t.Helper()
	rig.Await(t, component+" to catch up with "+function, func() error {
		if slices.Contains(stock.seenBy(t, component), function) != want {
			return errors.New("its informer has not")
		}
		return nil
	})
}
