package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPeriodicResyncReachesEveryPartAndWritesNothing(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{Values: "resyncPeriod: 1s"})
	a := in.Marker()
	since := time.Now()

	for _, s := range subscribers.All() {
		for _, tenant := range []string{a, in.Static} {
			resync := rig.Match{Op: rig.Resync, Name: tenant}
			s.AwaitCalls(resync, len(s.Calls(resync))+3)
		}
		require.Len(t, s.Calls(rig.Match{Op: rig.Add}), 2)
	}

	require.Empty(t, in.Writes(since))
	require.Equal(t, rig.Active, in.Record(a).GetPhase())
}

func TestResyncCoversOnlyWhatItNames(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	a := in.Marker()

	response, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{Name: a, Component: "router"})
	require.NoError(t, err)
	require.EqualValues(t, 1, response.GetNamespaceCount())
	in.Marker()
	require.Equal(t, []rig.Op{rig.Add, rig.Resync}, subscribers.Router.Ops(a))
	require.Equal(t, []rig.Op{rig.Add}, subscribers.Executor.Ops(a))
	requireOps(t, subscribers, in.Static, rig.Add)

	response, err = in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{})
	require.NoError(t, err)
	require.EqualValues(t, 3, response.GetNamespaceCount())
	for _, s := range subscribers.All() {
		s.AwaitCalls(rig.Match{Op: rig.Resync, Name: in.Static}, 1)
	}
}
