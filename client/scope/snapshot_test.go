package scope

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestUnclaimedSnapshotIsFreedAfterThirtySeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s snapshots
		claimed, unclaimed := s.keep(&snapshot{}), s.keep(&snapshot{})
		time.Sleep(29 * time.Second)
		assert.NotNil(t, s.claim(query{}, claimed))
		time.Sleep(2 * time.Second)
		assert.Nil(t, s.claim(query{}, unclaimed))
		assert.Empty(t, s.kept)
	})
}
