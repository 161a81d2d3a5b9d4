package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func TestAConditionIsRepairedAndItsWriterNamedWhenTheWatchOutrunsOurWrite(t *testing.T) {
	s := newScenario(t, "a")
	ours := s.cluster.get("a")
	theirs := ours
	theirs.Condition.Message, theirs.OtherManager = "reworded", "rival"
	now := s.now
	s.machine.Observe(now, theirs)

	for rewrite := range 4 {
		write, due := s.machine.BeginCondition(now, "a")
		require.True(t, due, "rewrite %d", rewrite)
		s.machine.Observe(now, ours)
		if rewrite != 2 {
			s.machine.Observe(now, theirs)
		}
		s.machine.FinishCondition(now, write, nil)
		s.machine.Observe(now, theirs)
		now = now.Add(5 * time.Second)
		s.machine.Advance(now)
	}

	record := s.record("a")
	require.Equal(t, lifecycle.CodeContested, record.Warnings[0].Code)
	require.Equal(t, "rival", record.Warnings[0].Manager)
}
