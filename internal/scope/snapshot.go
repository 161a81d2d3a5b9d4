package scope

import (
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"
)

// An informer claims its snapshot at once, so these bound only what other lists pin.
const (
	snapshotLifetime     = 30 * time.Second
	maxSnapshotsPerQuery = 16
	// maxSnapshotBytes never evicts the largest or the newest, so a list of any size can be watched.
	maxSnapshotBytes = 16 << 20
)

// snapshot is what a list answered, from which a watch can go on without a gap.
// It is not changed once taken.
type snapshot struct {
	query    query
	listings map[string]listing // by namespace
	// failures has the namespaces that did not answer. Their listings are the saved objects.
	failures map[string]error
	// clusterVersion is set if one cluster-wide watch can go on from here.
	clusterVersion string
}

// objects returns all of a snapshot, by namespace and then in the server's order.
func (snap *snapshot) objects() []*object {
	var objects []*object
	for _, namespace := range slices.Sorted(maps.Keys(snap.listings)) {
		objects = append(objects, snap.listings[namespace].objects...)
	}
	return objects
}

// size estimates a snapshot's memory.
func (snap *snapshot) size() int {
	const perSnapshot, perNamespace, perObject = 16 << 10, 128, 256
	size := perSnapshot + len(snap.query.filters)
	for _, l := range snap.listings {
		size += perNamespace
		for _, o := range l.objects {
			size += perObject + len(o.json)
		}
	}
	return size
}

// newVersion returns a version that can be mistaken for none of the API server's.
func newVersion() string { return "nsregistry-" + rand.Text() }

// snapshots keeps recent snapshots under the versions that their lists returned.
type snapshots struct {
	mu   sync.Mutex
	kept []*keptSnapshot // oldest first
}

type keptSnapshot struct {
	*snapshot
	version string
	bytes   int
	expiry  *time.Timer
}

// keep returns the version by which snap can be claimed.
func (s *snapshots) keep(snap *snapshot) string {
	q, version := snap.query, newVersion()
	k := &keptSnapshot{snapshot: snap, version: version, bytes: snap.size()}
	s.mu.Lock()
	defer s.mu.Unlock()
	k.expiry = time.AfterFunc(snapshotLifetime, func() { s.claim(q, version) })
	s.kept = append(s.kept, k)
	s.evict(q)
	return version
}

// evict keeps the newest snapshots that fit the bounds, after one of q was added.
func (s *snapshots) evict(q query) {
	largest := s.kept[0]
	for _, k := range s.kept {
		if k.bytes >= largest.bytes {
			largest = k
		}
	}
	var bytes, ofQuery int
	for i, k := range slices.Backward(s.kept) {
		if k.query == q {
			ofQuery++
		}
		switch {
		case k.query == q && ofQuery > maxSnapshotsPerQuery:
			s.drop(i)
		case k == largest:
		case bytes > 0 && bytes+k.bytes > maxSnapshotBytes:
			s.drop(i)
		default:
			bytes += k.bytes
		}
	}
}

// claim removes and returns a snapshot, or nil if there is none.
func (s *snapshots) claim(q query, version string) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.kept, func(k *keptSnapshot) bool { return k.version == version && k.query == q })
	if i < 0 {
		return nil
	}
	snap := s.kept[i].snapshot
	s.drop(i)
	return snap
}

func (s *snapshots) drop(i int) {
	s.kept[i].expiry.Stop()
	s.kept = slices.Delete(s.kept, i, i+1)
}
