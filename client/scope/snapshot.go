package scope

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"
)

const (
	snapshotLifetime = 30 * time.Second
	// maxSnapshots bounds the memory that polling one list can pin. An informer
	// claims its snapshot at once, so only the newest few matter.
	maxSnapshots = 16
)

// snapshot is what a list answered, from which a watch can go on without a gap.
// It is not changed once taken.
type snapshot struct {
	query     query
	listings  map[string]listing // by namespace
	forbidden []string           // the namespaces left out, sorted
	// clusterVersion is set if one cluster-wide watch can go on from here.
	clusterVersion string
}

// snapshots keeps recent snapshots under the versions that their lists returned.
type snapshots struct {
	mu   sync.Mutex
	kept map[query][]keptSnapshot // oldest first
}

type keptSnapshot struct {
	version  string
	snapshot *snapshot
	expiry   *time.Timer
}

// keep returns a version that can be mistaken for none of the API server's.
func (s *snapshots) keep(snap *snapshot) string {
	q, version := snap.query, "nsregistry-"+rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept == nil {
		s.kept = map[query][]keptSnapshot{}
	}
	if len(s.kept[q]) == maxSnapshots {
		s.drop(q, 0)
	}
	expiry := time.AfterFunc(snapshotLifetime, func() { s.claim(q, version) })
	s.kept[q] = append(s.kept[q], keptSnapshot{version: version, snapshot: snap, expiry: expiry})
	return version
}

// claim removes and returns a snapshot, or nil if there is none.
func (s *snapshots) claim(q query, version string) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.kept[q], func(k keptSnapshot) bool { return k.version == version })
	if i < 0 {
		return nil
	}
	snap := s.kept[q][i].snapshot
	s.drop(q, i)
	return snap
}

func (s *snapshots) drop(q query, i int) {
	s.kept[q][i].expiry.Stop()
	if s.kept[q] = slices.Delete(s.kept[q], i, i+1); len(s.kept[q]) == 0 {
		delete(s.kept, q)
	}
}
