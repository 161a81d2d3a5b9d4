package sidecar

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Only an ack or a goodbye can then end a wait within a test's patience.
const noTimeouts = "ackTimeout: 1h\nremoval: {timeout: 1h}"

func TestAStandbyBlocksNoOnboardingAndTakesOver(t *testing.T) {
	in := install(t, "executor", noTimeouts)
	in.Serve()
	leader := start(t, in.StartSidecar("executor"), "executor", electsLeader(in))
	in.AwaitActive(in.Static)
	standby := start(t, in.StartSidecar("executor"), "executor", electsLeader(in))

	tenant := in.Tenant("a")
	create(t, "Function", tenant)
	in.AwaitActive(tenant)
	assert.True(t, leader.knows(tenant))
	assert.False(t, standby.knows(tenant))
	assert.Len(t, subscribers(t, in), 1)

	leader.stop()
	standby.awaitServing("Function", tenant, true)
	assert.True(t, standby.knows(in.Marker()))
}

func TestACleanStopSaysGoodbye(t *testing.T) {
	cluster.SkipIfShort(t)
	in, old, oldRouter := running(t, "router", noTimeouts)
	tenant := in.Tenant("a")
	in.AwaitActive(tenant)
	start(t, in.StartSidecar("router"), "router").awaitKnows(tenant, true)

	require.NoError(t, old.Stop())
	oldRouter.stop()
	in.Unlabel(tenant)
	in.AwaitRemoved(tenant)
}
