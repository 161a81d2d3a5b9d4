package lifecycle_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestTheDiagramShowsExactlyTheTablesChangesOfPhase(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	require.NoError(t, err)
	phase := func(node string) lifecycle.Phase {
		return lifecycle.Phase(strings.ToLower(strings.TrimPrefix(node, "[*]")))
	}
	var drawn [][2]lifecycle.Phase
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\S+) --> ([^\s:]+)`).FindAllStringSubmatch(string(page), -1) {
		drawn = append(drawn, [2]lifecycle.Phase{phase(arrow[1]), phase(arrow[2])})
	}
	assert.ElementsMatch(t, lifecycle.PhaseChanges(), drawn)
}

func TestAnImpossibleStepPanicsAndSaysWhich(t *testing.T) {
	s := newScenario(t, "a")
	assert.PanicsWithValue(t,
		`lifecycle: impossible step for namespace "a": "revoked" in state "active"; it is allowed only in ["revoking"]`,
		func() { s.machine.RevokeNow("a") })
}
