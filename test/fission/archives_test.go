//go:build fission

package fission_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// archivesOutliveThePruner waits for proof that the pruner has run, and then
// starts a new pod from a resident's first archive.
func archivesOutliveThePruner(s *scenario) {
	// The pruner runs each minute, and spares what is less than a minute old.
	deadline := time.Now().Add(3 * time.Minute)
	for ; slices.Contains(storedArchives(s), unusedArchive); time.Sleep(2 * time.Second) {
		require.True(s, time.Now().Before(deadline), "the pruner has not deleted %s, which no package names", unusedArchive)
	}
	// The faults of the earlier scenarios were this resident's, so this also shows that its pool and its builder still work.
	r := residents[0]
	r.archives = append(r.archives, r.build(s, "later")...)
	r.addFunction(s, "later", "poolmgr", "hello")
	r.awaitRoute(s, "later")
}
