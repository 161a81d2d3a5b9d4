package provision

import (
	"slices"
	"sync"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// doubts holds, by tenant, the objects to read live before the view is trusted:
// those whose write got no answer, and those of a namespace since recreated.
type doubts struct {
	mu   sync.Mutex
	refs map[string][]Ref
	uids map[string]lifecycle.UID
}

func newDoubts() *doubts {
	return &doubts{refs: map[string][]Ref{}, uids: map[string]lifecycle.UID{}}
}

func (d *doubts) add(tenant string, ref Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.refs[tenant], ref) {
		d.refs[tenant] = append(d.refs[tenant], ref)
	}
}

// take removes and returns the doubts within the goal's lanes.
func (d *doubts) take(g goal) []Ref {
	d.mu.Lock()
	defer d.mu.Unlock()
	var taken []Ref
	all := d.refs[g.tenant]
	delete(d.refs, g.tenant)
	for _, ref := range all {
		if g.lanes[ref.Kind.lane()] {
			taken = append(taken, ref)
		} else {
			d.refs[g.tenant] = append(d.refs[g.tenant], ref)
		}
	}
	return taken
}

// recreated notes the tenant's UID, and reports whether it had another before.
func (d *doubts) recreated(tenant string, uid lifecycle.UID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	before, seen := d.uids[tenant]
	d.uids[tenant] = uid
	return seen && before != uid
}

func (d *doubts) forget(tenant string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.uids, tenant)
}
