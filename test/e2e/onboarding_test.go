package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestLabelledNamespaceBecomesActive(t *testing.T) {
	in, _, subscribers := running(t, rig.Options{})
	a := in.Tenant("a")
	in.AwaitActive(a)
	require.Equal(t, []rig.Op{rig.Add}, subscribers.Router.Ops(a))
}
