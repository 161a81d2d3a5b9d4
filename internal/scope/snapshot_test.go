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

func TestListOfAnySizeCanBeClaimedAfterSmallOnes(t *testing.T) {
	sized := func(bytes int) *snapshot {
		return &snapshot{listings: map[string]listing{"a": {objects: []*object{{json: make([]byte, bytes)}}}}}
	}
	var s snapshots
	large := s.keep(sized(2 * maxSnapshotBytes))
	var last string
	for range 8 {
		last = s.keep(sized(maxSnapshotBytes / 3))
	}
	assert.Len(t, s.kept, 3)
	assert.NotNil(t, s.claim(query{}, large))
	assert.NotNil(t, s.claim(query{}, last))
}
